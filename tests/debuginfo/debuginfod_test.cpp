#include <arpa/inet.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <optional>
#include <thread>

#include "debuginfo/release.h"
#include "support/child.h"

namespace stackprinter::detail {
namespace {

using namespace testing;

// Whatever goes wrong, no test may reach a server that the user's environment names.
[[maybe_unused]] const int kNoOutsideServer = unsetenv("DEBUGINFOD_URLS");

// A socket on a free loopback port. DEBUGINFOD_URLS names that port and nothing else.
struct ServerPort {
    ServerPort() {
        sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
        socklen_t size = sizeof address;
        REQUIRE(bind(socket.Descriptor(), reinterpret_cast<sockaddr*>(&address), size) == 0);
        getsockname(socket.Descriptor(), reinterpret_cast<sockaddr*>(&address), &size);
        number = std::to_string(ntohs(address.sin_port));
        setenv("DEBUGINFOD_URLS", ("http://127.0.0.1:" + number).c_str(), 1);
        setenv("DEBUGINFOD_CACHE_PATH", (dir / "cache").c_str(), 1);
        setenv("no_proxy", "127.0.0.1", 1);
    }

    ScratchDir dir;
    File socket{::socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
    std::string number;
};

// debuginfod cannot be told to listen on loopback only, so where the kernel allows, that is all it gets.
void LeaveOnlyLoopback() {
    if (unshare(CLONE_NEWNET) == 0 || unshare(CLONE_NEWUSER | CLONE_NEWNET) == 0) {
        ifreq request{};
        std::strcpy(request.ifr_name, "lo");
        request.ifr_flags = IFF_UP;
        REQUIRE(ioctl(File(socket(AF_INET, SOCK_DGRAM, 0)).Descriptor(), SIOCSIFFLAGS, &request) == 0);
    }
}

// The real server, with one folder indexed.
class DebuginfodServer {
public:
    explicit DebuginfodServer(const std::string& folder) {
        const std::string log = port_.dir / "log";
        WriteFile(log, "");
        port_.socket = File();
        server_.emplace([&] {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            unsetenv("DEBUGINFOD_URLS");  // Or it would pass misses on to itself.
            dup2(open(log.c_str(), O_WRONLY | O_APPEND), STDOUT_FILENO);
            dup2(STDOUT_FILENO, STDERR_FILENO);
            execlp("debuginfod", "debuginfod", "-vvvv", "-d", ":memory:", "-p", port_.number.c_str(), "-F",
                   folder.c_str(), nullptr);
            _exit(127);
        });
        // It answers "not found" until its scan is over, and the client would remember that.
        for (const std::string& file : FilesIn(folder)) {
            WaitUntilServed(ModuleFile::At(file).value().identity.buildId, log);
        }
    }

private:
    void WaitUntilServed(const std::string& buildId, const std::string& log) const {
        while (ReadFile(log).find("recorded buildid=" + buildId) == std::string::npos) {
            INFO(ReadFile(log));
            REQUIRE(waitpid(server_->Pid(), nullptr, WNOHANG) == 0);
            std::this_thread::sleep_for(std::chrono::milliseconds(10));
        }
    }

    ServerPort port_;
    std::optional<Child> server_;
};

TEST_CASE("debuginfod supplies a debug file and its dwz file when the flag asks") {
    const Release release;
    const Release sibling({"g++"}, 2);
    release.Split();
    sibling.Split();
    MustRun({"dwz", "-m", release.symbols + "/common", "-M", "/gone/common", release.debug, sibling.debug});
    LeaveOnlyLoopback();
    const DebuginfodServer server(release.symbols);
    release.CheckComplete(DebugSymbolizer({}, true));
    CHECK_THAT(sibling.Warning(DebugSymbolizer({}, true), {}), Has("debuginfod does not have it"));
    CHECK_THAT(release.Warning(DebugSymbolizer(), {}), Has("try --debuginfod"));
}

TEST_CASE("no server is contacted without the flag, or for what is at hand") {
    const Release release;
    const ServerPort port;
    REQUIRE(listen(port.socket.Descriptor(), 8) == 0);
    setenv("DEBUGINFOD_TIMEOUT", "1", 1);
    release.CheckComplete(DebugSymbolizer({release.unstripped}, true));
    release.Warning(DebugSymbolizer(), {});
    MustRun({"strip", release.unstripped, "-o", release.binary});
    release.Warning(DebugSymbolizer(), {});
    DebugSymbolizer({}, true).Resolve({"/gone", "../../metrics"}, 1);
    CHECK_FALSE(File(accept(port.socket.Descriptor(), nullptr, nullptr)));
    unsetenv("DEBUGINFOD_TIMEOUT");
}

TEST_CASE("debuginfod's failures are explained") {
    const Release release;
    const ServerPort closed;
    SECTION("no server is set") {
        unsetenv("DEBUGINFOD_URLS");
        CHECK_THAT(release.Warning(DebugSymbolizer({}, true), {}), Has("needs a server in DEBUGINFOD_URLS"));
    }
    SECTION("the server is down") {
        CHECK_THAT(release.Warning(DebugSymbolizer({}, true), {}),
                   Has("debuginfod failed: Connection refused"));
    }
    SECTION("it sent another build") {
        const Release other({"g++"}, 2);
        std::filesystem::create_directories(closed.dir / ("cache/" + release.id));
        std::filesystem::copy(other.unstripped, closed.dir / ("cache/" + release.id + "/debuginfo"));
        CHECK_THAT(release.Warning(DebugSymbolizer({}, true), {}),
                   Has("another build (build id " + other.id));
    }
}

}  // namespace
}  // namespace stackprinter::detail
