// Tests that could wreck their process run in a child, under a time limit.
#pragma once

#include <sys/types.h>

#include <functional>

#include "support/skip.h"

/// CHECK for a child, where Catch2 does not reach: says what failed, and ends it with status 1.
#define MUST(...) ((__VA_ARGS__) ? void() : ::testing::FailChild(#__VA_ARGS__, __FILE__, __LINE__))

namespace testing {

[[noreturn]] void FailChild(const char* condition, const char* file, int line);

/// A forked process that runs `body` and exits with 0, or with 1 if it throws. It is killed with this object.
class Child {
public:
    explicit Child(const std::function<void()>& body);
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    ~Child();

    pid_t Pid() const { return pid_; }
    /// Its exit status, or 128 plus the signal that ended it. After a minute it is killed, and this gives -1.
    /// If it called Skip, so does this.
    int Wait();

private:
    pid_t pid_;
};

inline int InChild(const std::function<void()>& body) {
    return Child(body).Wait();
}

/// Carries events between a parent and its child. Make it before the fork.
class Pipe {
public:
    Pipe();
    Pipe(const Pipe&) = delete;
    Pipe& operator=(const Pipe&) = delete;
    ~Pipe();

    void Send() const;
    /// Blocks in read() until a Send.
    void Receive() const;
    /// The same, but throws after a minute.
    void Expect() const;
    int ReadEnd() const { return ends_[0]; }

private:
    int ends_[2] = {-1, -1};
};

/// From now on this thread, and those that it starts, get `error` from the system call `number`.
/// With 0 the call kills the process.
void RefuseSystemCall(long number, int error);

}  // namespace testing
