#include "support/child.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstddef>
#include <cstdio>
#include <stdexcept>
#include <thread>
#include <utility>

namespace testing {

void FailChild(const char* condition, const char* file, int line) {
    dprintf(STDERR_FILENO, "%s:%d: failed in a child: %s\n", file, line, condition);
    _exit(1);
}

Child::Child(const std::function<void()>& body) : pid_((std::fflush(nullptr), fork())) {
    if (pid_ < 0) {
        throw std::runtime_error("cannot fork");
    }
    if (pid_ == 0) {
        leaveSkippedTest = nullptr;
        const rlimit noCore{};
        setrlimit(RLIMIT_CORE, &noCore);
        try {
            body();
        } catch (const std::exception& error) {
            FailChild(error.what(), __FILE__, __LINE__);
        }
        _exit(0);
    }
}

Child::~Child() {
    if (pid_ > 0) {
        kill(pid_, SIGKILL);
        waitpid(pid_, nullptr, 0);
    }
}

int Child::Wait() {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
    for (int status = 0; std::chrono::steady_clock::now() < deadline;) {
        if (waitpid(pid_, &status, WNOHANG) == pid_) {
            pid_ = 0;
            if (WIFEXITED(status) && WEXITSTATUS(status) == kSkippedStatus) {
                Skip("as its child was");
            }
            return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
    return -1;
}

Pipe::Pipe() {
    MUST(pipe(ends_) == 0);
}

Pipe::~Pipe() {
    close(ends_[0]);
    close(ends_[1]);
}

void Pipe::Send() const {
    MUST(write(ends_[1], "!", 1) == 1);
}

void Pipe::Receive() const {
    char byte = 0;
    MUST(read(ends_[0], &byte, 1) == 1);
}

void Pipe::Expect() const {
    pollfd readable{ends_[0], POLLIN, 0};
    if (poll(&readable, 1, 60'000) != 1) {
        throw std::runtime_error("the other process sent nothing");
    }
    Receive();
}

void RefuseSystemCall(long number, int error) {
    std::array<sock_filter, 4> rules{{
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, static_cast<unsigned>(number), 0, 1),
        BPF_STMT(BPF_RET | BPF_K,
                 error != 0 ? SECCOMP_RET_ERRNO | static_cast<unsigned>(error) : SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    }};
    const sock_fprog program{rules.size(), rules.data()};
    MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
}

}  // namespace testing
