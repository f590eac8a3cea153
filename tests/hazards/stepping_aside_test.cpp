// Suspending the watchdog, and the calls that need it.
#include <linux/capability.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "support/catch.h"
#include "support/hostile.h"
#include "support/scratch.h"
#include "support/skip.h"

using namespace testing;

namespace {

constexpr uid_t kNobody = 65534;

[[gnu::noinline]] void Nap() {
    const sp::Task task("nap");
    Sleep(120ms);
}

uint64_t StatusKiB(std::string_view key) {
    const spd::String status = spd::ReadSmallFile("/proc/self/status");
    return std::stoull(status.c_str() + status.find(key) + key.size());
}

}  // namespace

TEST_CASE("a suspended watchdog has no thread and reports nothing, and its watches carry on",
          "[no-sanitizer]") {
    CHECK(InChild([] {
              Inbox inbox;
              sp::Watchdog watchdog(inbox.Options());
              const auto watch = watchdog.WatchThisThread();
              std::atomic<int> pings{0};
              const auto pinged =
                  watchdog.WatchByPing("jobs", [&](const std::function<void()>&) { ++pings; }, 1ms);
              const size_t descriptors = spd::File::Open("/proc/self/fd").List().size();
              {
                  const sp::Task across("across");
                  watchdog.Suspend();
                  watchdog.Suspend();
                  MUST(spd::ListThreads().size() == 1);
                  Sleep(1s);
                  watchdog.Resume();
                  MUST(spd::ListThreads().size() == 1);
                  watchdog.Resume();
                  Sleep(100ms);
              }
              const sp::Report across = inbox.Next();
              MUST(across.TaskName() == "across" && across.Duration() < 1s);
              Await([&, before = pings.load()] { return pings > before; });

              watchdog.Suspend();
              for (int task = 0; task < 20; ++task) {
                  const sp::Task unseen("unseen", {1ms});
                  Sleep(3ms);
              }
              watchdog.Resume();
              Nap();
              MUST(inbox.Next().TaskName() == "nap" && watchdog.GetStats().failedReports == 0);
              MUST(spd::File::Open("/proc/self/fd").List().size() == descriptors);
          }) == 0);
}

TEST_CASE("a daemon can drop its privileges while suspended, and keeps its stacks", "[no-sanitizer]") {
    if (geteuid() != 0) {
        Skip("it takes root");
    }
    CHECK(InChild([] {
              Inbox inbox;
              sp::Watchdog watchdog(inbox.Options());
              const auto watch = watchdog.WatchThisThread();
              watchdog.Suspend();
              __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
              std::array<__user_cap_data_struct, 2> kept{{{1 << CAP_SETGID, 1 << CAP_SETGID, 0}}};
              MUST(prctl(PR_SET_KEEPCAPS, 1) == 0 && setresuid(kNobody, kNobody, kNobody) == 0);
              MUST(syscall(SYS_capset, &header, kept.data()) == 0);
              watchdog.Resume();
              MUST(setresgid(kNobody, kNobody, kNobody) == 0);
              for (const pid_t tid : spd::ListThreads()) {
                  MUST(spd::ReadTaskFile(tid, "status").find("CapPrm:\t0000000000000040") !=
                       spd::String::npos);
              }
              watchdog.Suspend();
              watchdog.Resume();
              Nap();
              MUST(MsIn(inbox.Next(), "Nap") > 0);
          }) == 0);
}

TEST_CASE("a process can enter a user namespace right after each suspension", "[no-sanitizer]") {
    if (InChild([] { MUST(unshare(CLONE_NEWUSER) == 0); }) != 0) {
        Skip("user namespaces are not permitted");
    }
    CHECK(InChild([] {
              sp::Watchdog watchdog;
              MUST(unshare(CLONE_THREAD) != 0);
              for (int round = 0; round < 50; ++round) {
                  watchdog.Suspend();
                  MUST(unshare(round == 49 ? CLONE_NEWUSER : CLONE_THREAD) == 0);
                  watchdog.Resume();
              }
          }) == 0);
}

TEST_CASE("a watchdog takes little address space, and none of the limit on locked memory", "[no-sanitizer]") {
    const ScratchDir dir;
    CHECK(InChild([&] {
              const uint64_t before = StatusKiB("VmSize:");
              sp::Watchdog watchdog({.jankThreshold = 50ms, .reportDir = dir.Path()});
              const auto watch = watchdog.WatchThisThread();
              Nap();
              Await([&] { return watchdog.GetStats().janks == 1; });
              MUST(StatusKiB("VmSize:") - before <= 6 << 10);
              watchdog.Suspend();
              MUST(StatusKiB("VmSize:") - before <= 2 << 10);
              MUST(mlockall(MCL_FUTURE) == 0);
              watchdog.Resume();
              Nap();
              Await([&] { return watchdog.GetStats().janks == 2; });
              MUST(StatusKiB("VmLck:") <= 256);
          }) == 0);
}

TEST_CASE("a suspension that cannot be had changes nothing", "[once]") {
    Inbox inbox;
    sp::Options options = inbox.Options();
    std::promise<void> release;
    std::optional<sp::Watchdog> watchdog;
    std::atomic<bool> refused{false};
    options.onReport = [&, deliver = options.onReport,
                        released = release.get_future().share()](const sp::Report& report) {
        try {
            watchdog->Suspend();
        } catch (const std::logic_error&) {
            refused = true;
        }
        deliver(report);
        released.wait();
    };
    watchdog.emplace(options);
    const auto watch = watchdog->WatchThisThread();
    CHECK_THROWS_AS(watchdog->Resume(), std::logic_error);
    Nap();
    inbox.Next();
    CHECK(refused);
    CHECK_THROWS_WITH(watchdog->Suspend(), Has("a callback"));
    release.set_value();
    Nap();
    CHECK(inbox.Next().TaskName() == "nap");
}
