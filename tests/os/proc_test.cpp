#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/pages.h"
#include "os/proc_files.h"
#include "os/safe_read.h"
#include "support/catch.h"
#include "support/child.h"

using namespace stackprinter::detail;
using namespace std::chrono_literals;

TEST_CASE("the syscall file has three forms") {
    CHECK(ParseBlockedCall("202 0x10 0x80 0x2 0x0 0x0 0xffffffff 0x7ffc10 0x7f20\n") ==
          BlockedCall{202, {0x10, 0x80, 2, 0, 0, 0xffffffff}, 0x7ffc10, 0x7f20});
    CHECK(ParseBlockedCall("-1 0x7ffc10 0x7f20\n") == BlockedCall{-1, {}, 0x7ffc10, 0x7f20});
    CHECK_FALSE(ParseBlockedCall("running\n"));
    CHECK_FALSE(ParseBlockedCall("202 0x10"));
}

TEST_CASE("a thread's name cannot shift the fields of its stat file") {
    const auto stat = ParseTaskStat(
        "7 (a) R (\nb) D 1 2 3 4 5 6 70 8 90 10 11 12 13 14 15 16 170 18 19 20 21 22 23 24 25 26 27 28 29 30 "
        "31 32 33 34 35 360 37\n");
    REQUIRE(stat);
    CHECK(stat->name == "a) R (\nb");
    CHECK(stat->state == 'D');
    CHECK(std::tuple(stat->minorFaults, stat->majorFaults, stat->threads, stat->cpu) ==
          std::tuple(70U, 90U, 170U, 360U));
    CHECK(stat->blockedSignals == 29);
    CHECK_FALSE(ParseTaskStat("7 (a) R 1 2"));
}

TEST_CASE("status, schedstat and both versions of cgroups are read") {
    const auto status = ParseTaskStatus(
        "Name:\tx\nSigBlk:\t0000000000400000\nvoluntary_ctxt_switches:\t3\nnonvoluntary_ctxt_switches:\t4\n");
    CHECK((status->Blocks(23) && !status->Blocks(22) && status->voluntarySwitches == 3 &&
           status->involuntarySwitches == 4));
    CHECK(ParseRunQueueWait("100 2500 3\n") == 2500ns);
    CHECK(ParseArrivals("100 2500 3\n") == 3);
    CHECK(ParseThrottledTime("nr_throttled 2\nthrottled_usec 7\n") == 7us);
    CHECK(ParseThrottledTime("nr_throttled 2\nthrottled_time 7\n") == 7ns);
    CHECK(ParseCpuStatPath("0::/a:b\n") == "/sys/fs/cgroup/a:b/cpu.stat");
    CHECK(ParseCpuStatPath("3:cpuset:/x\n2:cpu,cpuacct:/y\n0::/z\n") == "/sys/fs/cgroup/cpu/y/cpu.stat");
}

TEST_CASE("sockets are found by inode") {
    const char* tcp = "  0: 0100007F:1F90 0200000A:0050 01 00000000:00000000 00:00000000 00000000 0 0 555 1";
    CHECK(ParseInetSocket(tcp, 555) == "127.0.0.1:8080 -> 10.0.0.2:80");
    CHECK_FALSE(ParseInetSocket(tcp, 55));
    CHECK(ParseInetSocket("0: 00000000000000000000000001000000:0035 00000000000000000000000000000000:0000 07 "
                          "0:0 0:0 0 0 0 9",
                          9) == "[::1]:53");
    CHECK(ParseUnixSocket("0000: 00000002 00000000 00010000 0001 01 77 /run/a b", 77) == "/run/a b");
}

TEST_CASE("a safe read stops at unreadable memory, with or without process_vm_readv") {
    const bool refused = GENERATE(false, true);
    CHECK(testing::InChild([&] {
              if (refused) {
                  testing::RefuseSystemCall(SYS_process_vm_readv, EPERM);
              }
              const auto page = static_cast<size_t>(getpagesize());
              const Pages memory(2 * page);
              memory.Data<char>()[page - 1] = 'x';
              mprotect(memory.Data() + page, page, PROT_NONE);
              std::array<char, 16> got{};
              MUST(SafeRead(reinterpret_cast<uint64_t>(memory.Data()) + page - 3, got.data(), got.size()) ==
                       3 &&
                   got[2] == 'x');
              MUST(!SafeRead<int>(8));
          }) == 0);
}
