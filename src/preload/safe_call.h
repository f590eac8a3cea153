// The one gate to code that allocates, locks or loads.
//
// The functions that we stand in front of may be called in a signal handler that has interrupted malloc, or
// on a fiber with a few hundred bytes to spare. Outside RunSafely, the preloaded library does only what is
// safe in both.
#pragma once

#include <atomic>
#include <cerrno>
#include <utility>

namespace stackprinter::preload {

/// Keeps errno, and keeps out the calls of a signal handler or of the code that we call ourselves.
class OurCode {
public:
    OurCode() { std::atomic_signal_fence(std::memory_order_seq_cst); }
    OurCode(const OurCode&) = delete;
    OurCode& operator=(const OurCode&) = delete;
    ~OurCode() {
        std::atomic_signal_fence(std::memory_order_seq_cst);
        running_ = nested_;
        errno = error_;
    }

    /// On the calling thread.
    static bool IsRunning() { return running_; }

private:
    [[gnu::tls_model("initial-exec")]] static inline constinit thread_local bool running_ = false;

    const int error_ = errno;
    const bool nested_ = std::exchange(running_, true);
};

bool RunSafely(void (*work)(void*), void* argument);

/// Runs `work` as OurCode, on a stack of its own, with signals and cancellation held off. Returns false,
/// and does not run it, if the thread may be in a signal handler or there is no memory for the stack.
template <class Work>
bool RunSafely(Work work) {
    return RunSafely([](void* erased) { (*static_cast<Work*>(erased))(); }, &work);
}

}  // namespace stackprinter::preload
