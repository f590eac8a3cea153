// Waits for another process.
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "head.h"
#include "support/child.h"
#include "support/scratch.h"

using namespace testing;

namespace {

void CheckPeer(const sp::Report& report, const Child& child, spd::ProcessTie tie, bool likely) {
    INFO(report);
    REQUIRE(DataOf(report).processes.size() == 1);
    const spd::AwaitedProcess& process = DataOf(report).processes.front();
    CHECK(process.pid == child.Pid());
    CHECK(process.tie == tie);
    CHECK(process.likely == likely);
    CHECK(process.state == sp::StallCause::kSleep);
    CHECK_THAT(HeadOf(report), Has("process \"holders_test\" (" + std::to_string(child.Pid())));
}

void LockRange(const spd::File& file, int command, off_t start) {
    const struct flock range{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = start, .l_len = 10};
    MUST(fcntl(file.Descriptor(), command, &range) == 0);
}

}  // namespace

TEST_CASE("a wait for a child is followed through a shell") {
    const sp::Report report = ReportOf([] { CHECK(std::system("sleep 0.5; true") == 0); });
    INFO(report);
    CHECK_THAT(HeadOf(report), Has("waiting for a child process") && Has("process \"sh\"") &&
                                   Has("process \"sleep\"") && Has("a child: sleeping"));
}

TEST_CASE("a file lock names the process whose lock conflicts") {
    const int command = GENERATE(0, F_SETLKW, F_OFD_SETLKW);
    const ScratchDir dir;
    const Pipe held;
    const auto open = [&] { return spd::File::Open((dir / "lock").c_str(), O_RDWR | O_CREAT, 0600); };
    const auto lock = [&](const spd::File& file) {
        command == 0 ? void(flock(file.Descriptor(), LOCK_EX)) : LockRange(file, command, 0);
    };
    const Child unrelated([&] {
        const spd::File file = open();
        LockRange(file, F_SETLKW, 100);
        held.Send();
        pause();
    });
    held.Expect();
    const Child holder([&] {
        const spd::File file = open();
        lock(file);
        held.Send();
        Sleep(kWaitTime);
    });
    held.Expect();
    CheckPeer(ReportOf([&] { lock(open()); }), holder, spd::ProcessTie::kFileLock, false);
}

TEST_CASE("a pipe or a Unix socket names the process at its other end, also inside a poll") {
    const bool socket = GENERATE(false, true);
    const std::string call = GENERATE("read", "poll", "epoll");
    std::array<int, 2> ends{};
    REQUIRE((socket ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) : pipe(ends.data())) == 0);
    const spd::File ours(ends[0]);
    const Child peer([] { Sleep(kWaitTime); });
    close(ends[1]);
    const spd::File wakeUp(eventfd(0, 0));
    const spd::File set(epoll_create1(0));
    epoll_event event{.events = EPOLLIN};
    epoll_ctl(set.Descriptor(), EPOLL_CTL_ADD, ends[0], &event);
    std::array<pollfd, 2> polled{{{wakeUp.Descriptor(), POLLIN}, {ends[0], POLLIN}}};
    const sp::Report report = ReportOf([&] {
        char byte = 0;
        CHECK((call == "read"   ? read(ends[0], &byte, 1)
               : call == "poll" ? poll(polled.data(), polled.size(), -1)
                                : epoll_wait(set.Descriptor(), &event, 1, -1)) >= 0);
    });
    CheckPeer(report, peer, socket ? spd::ProcessTie::kSocket : spd::ProcessTie::kPipe, call == "poll");
}

TEST_CASE("a filter that kills on socket is not provoked") {
    CHECK(InChild([] {
              std::array<int, 2> ends{};
              MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0);
              RefuseSystemCall(SYS_socket, 0);
              pollfd silent{ends[0], POLLIN};
              MUST(ReportOf([&] { poll(&silent, 1, 300); }).Cause() == sp::StallCause::kIo);
          }) == 0);
}
