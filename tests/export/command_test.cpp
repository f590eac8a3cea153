// The export command, run as a user would.
#include "read_back.h"
#include "serialize/report_blob.h"

using namespace testing;

namespace {

/// Of 10 ms if it has ended, and else of 4.
std::string BlobOfStall(uint64_t id, sp::StallOutcome outcome) {
    SampleReport report(id);
    report.data.outcome = outcome;
    report.Add({}, outcome == sp::StallOutcome::kRecovered ? 10 : 4);
    return std::string(EncodeReport(report.data));
}

}  // namespace

TEST_CASE("an export too large to be held counts each stall once, in its last state") {
    std::string ongoing;
    std::string ended;
    for (uint64_t id = 1; id <= 1200; ++id) {
        ongoing += id % 2 == 0 ? BlobOfStall(id, sp::StallOutcome::kOngoing) : "";
        ended += id % 100 != 0 ? BlobOfStall(id, sp::StallOutcome::kRecovered) : "";
    }
    const std::string blobs = ongoing + ended + ended + ongoing;
    CHECK(Run({TOOL, "export", "-f", "folded", "-o", "-", "-"}, blobs).out == "[unsampled] 11928000\n");
    CHECK(Run({TOOL, "export", "-f", "folded", "--max-duration", "5ms", "-o", "-", "-"}, blobs).out ==
          "[unsampled] 48000\n");
}

TEST_CASE("sentry makes a folder with a file for each stall, and needs one") {
    const ScratchDir scratch;
    const std::string blobs =
        BlobOfStall(1, sp::StallOutcome::kRecovered) + BlobOfStall(2, sp::StallOutcome::kOngoing);
    const auto exportTo = [&blobs](const std::string& out) {
        return Run({TOOL, "export", "-f", "sentry", "-o", out, "-"}, blobs);
    };
    REQUIRE(exportTo(scratch / "new/out").status == 0);
    REQUIRE(exportTo(scratch / "new/out").status == 0);
    const std::vector<std::string> files = FilesIn(scratch / "new/out");
    REQUIRE(files.size() == 2);
    CHECK(files[1] == scratch / "new/out/00000000000040008000000000000002.envelope");
    CHECK(ReadJsonLines(ReadFile(files[1])).at(2).at("tags").at("outcome") == "ongoing");
    CHECK_THAT(exportTo("-").err, Has("must name a folder"));
    CHECK_THAT(exportTo(files[0]).err, Has("cannot make the folder"));
}
