// Stalls of a real Node.js. A sanitized library cannot be loaded into it.
#include "watched.h"

namespace {

constexpr const char* kNodeService = R"(
function hashPassword() { const end = Date.now() + 400; do require('crypto').pbkdf2Sync('a', 'b', 2e4, 32, 'sha256'); while (Date.now() < end); }
function shellOut() { require('child_process').execSync('sleep 0.4'); }
function encode() { const rows = Array(2e4).fill({a: 1.5}), end = Date.now() + 400; while (Date.now() < end) JSON.stringify(rows); }
const tick = setInterval(() => {}, 10);
const work = process.argv.slice(2);
function next() {
  if (work.length === 0) return clearInterval(tick);
  ({hashPassword, shellOut, encode})[work.shift()]();
  setTimeout(next, 200);
}
process.on('exit', () => require('fs').rmSync(`/tmp/perf-${process.pid}.map`, {force: true}));
setTimeout(next, 200);
)";

/// The reports as the tool prints them.
std::string StallsOfNode(const Words& flags, const Words& work) {
    const Watched watched;
    if (testing::Run({"sh", "-c", "command -v node"}).status != 0) {
        testing::Skip("node is not installed");
    }
    testing::WriteFile(watched.scratch / "service.js", kNodeService);
    Words command{"env", "-C", watched.scratch.Path(), "node"};
    command.insert(command.end(), flags.begin(), flags.end());
    command.push_back("service.js");
    command.insert(command.end(), work.begin(), work.end());
    REQUIRE(watched.Run(command).status == 0);
    return testing::Run({TOOL, "print", watched.scratch / "reports"}).out;
}

}  // namespace

TEST_CASE("a JavaScript function is blamed for its native calls, running or blocked", "[no-sanitizer]") {
    const std::string text =
        StallsOfNode({"--perf-basic-prof-only-functions", "--interpreted-frames-native-stack"},
                     {"hashPassword", "shellOut", "encode"});
    CHECK_THAT(text, Has("where:  hashPassword at service.js:2,") &&
                         Has("where:  shellOut at service.js:3,") && Has("where:  encode at service.js:4,") &&
                         !Has("NODE_OPTIONS"));
}

TEST_CASE("a report of Node with no names for JavaScript says which flags give them", "[no-sanitizer]") {
    CHECK_THAT(StallsOfNode({}, {"shellOut"}), Has("--interpreted-frames-native-stack"));
}
