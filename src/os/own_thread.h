// The library's own threads. The program's signals never reach them.
#pragma once

#include <cxxabi.h>
#include <pthread.h>

#include <functional>
#include <memory>
#include <string_view>

#include "core/report_data.h"

namespace stackprinter::detail {

inline constexpr std::string_view kOwnThreadPrefix = "stackprinter-";

/// How long a destructor waits for our threads, which a user's callback or a dead disk can hold up.
inline constexpr Nanos kShutdownWait = std::chrono::seconds(5);

enum class DescriptorTable : uint8_t {
    kShared,   ///< For threads that run the user's code.
    kPrivate,  ///< The program cannot close ours, and we cannot touch its. Where the kernel allows.
};

class OwnThread {
public:
    OwnThread() = default;
    OwnThread(const OwnThread&) = delete;
    OwnThread& operator=(const OwnThread&) = delete;
    /// Leaves a running thread to finish, so `body` must own all that it uses.
    ~OwnThread() { Join(Nanos(0)); }

    /// Returns its tid once the thread is set up. `role` is two letters. Throws std::system_error.
    pid_t Start(const char* role, DescriptorTable descriptors, std::function<void()> body);

    /// Waits until the CLOCK_MONOTONIC time `deadline`, then leaves the thread to finish alone. Does not
    /// wait on the thread itself, or in a forked child. Returns whether the thread has ended.
    bool Join(Nanos deadline);

private:
    struct State;
    static void* Main(void* argument);

    std::shared_ptr<State> state_;
    pthread_t handle_{};
};

/// Whether the calling thread is one of ours, and got the private descriptor table that it asked for.
bool HasPrivateDescriptors();

/// Runs the user's code on a thread of ours. Returns false if it threw.
template <class Call>
bool RunUserCode(Call call) {
    try {
        call();
        return true;
    } catch (const abi::__forced_unwind&) {
        throw;  // pthread_exit, which must not be caught.
    } catch (...) {
        return false;
    }
}

/// Whether the program's threads have all exited, so that only ours keep the process alive.
bool OnlyOwnThreadsRemain();

}  // namespace stackprinter::detail
