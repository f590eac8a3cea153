// A test that cannot run here says so, and CTest shows it as skipped instead of passed.
#pragma once

#include <unistd.h>

#include <cstdio>
#include <string>

namespace testing {

/// How a process other than the test runner, such as a Child, says that it skipped.
inline constexpr int kSkippedStatus = 77;

/// Unwinds to the test runner. It is null in every other process.
inline void (*leaveSkippedTest)() = nullptr;

/// Ends the test case as skipped, unless a check has already failed. Call it on the test's own thread, or
/// anywhere in a Child, whose Wait then skips in turn.
[[noreturn]] inline void Skip(const std::string& reason) {
    dprintf(STDERR_FILENO, "SKIPPED: %s\n", reason.c_str());
    if (leaveSkippedTest != nullptr) {
        leaveSkippedTest();
    }
    _exit(kSkippedStatus);
}

}  // namespace testing
