// Waits that our signal would disturb even if it were raised while the thread runs.
#pragma once

#include <linux/io_uring.h>
#include <poll.h>
#include <sys/syscall.h>

#include "support/live.h"

namespace testing {

/// Blocks every signal on this thread, and leaves them so.
inline sigset_t BlockAllSignals() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    return all;
}

inline bool ComputesThenPollsUnmasked(Nanos work) {
    BlockAllSignals();
    Spin(work);
    sigset_t none;
    sigemptyset(&none);
    const timespec wait = spd::ToTimespec(5ms);
    return ppoll(nullptr, 0, &wait, &none) == 0;
}

/// Computes, and then waits for our signal among others. Returns whether it did not come.
inline bool AwaitsSignalsInFull(Nanos work, Nanos wait) {
    const sigset_t all = BlockAllSignals();
    Spin(work);
    const timespec time = spd::ToTimespec(wait);
    return sigtimedwait(&all, nullptr, &time) != SIGURG;
}

class Ring {
public:
    explicit operator bool() const { return static_cast<bool>(file_); }

    bool WaitsInFull(Nanos wait) const {
        const timespec time = spd::ToTimespec(wait);
        io_uring_getevents_arg argument{.ts = reinterpret_cast<uint64_t>(&time)};
        return syscall(SYS_io_uring_enter, file_.Descriptor(), 0, 1,
                       IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG, &argument, sizeof argument) >= 0 ||
               errno != EINTR;
    }

private:
    io_uring_params parameters_{};
    const spd::File file_{syscall(SYS_io_uring_setup, 8, &parameters_)};
};

}  // namespace testing
