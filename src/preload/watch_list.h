// The watched threads of the process, and the epoll set that each serves.
//
// Thread pools such as Asio's and Tokio's pass one epoll set from thread to thread, and a thread that has
// passed it on idles on a condition variable. That would look like a hang. So a thread stops being
// watched when another begins to wait on its set while it is not waiting there itself.
#pragma once

#include <stackprinter/stackprinter_c.h>

#include <atomic>

namespace stackprinter::preload {

/// Only its own thread calls its methods.
class ListedWatch {
public:
    /// Null if the thread is not to be watched.
    static ListedWatch* ForThisThread();
    static void Destroy(ListedWatch* watch);
    static void ResetInChild();

    /// `epoll` is -1 for a poll or select loop. Takes a lock only if the set is new or has been passed on.
    void EnterWait(int epoll);
    /// Returns whether the thread is still watched.
    bool LeaveWait();
    /// Safe in a signal handler.
    void LeaveLoop() { epoll_.store(kNoLoop, std::memory_order_relaxed); }

private:
    static constexpr int kNoLoop = -2;

    void TakeOver(int epoll);

    ListedWatch* next_ = nullptr;
    std::atomic<stackprinter_watch*> watch_ = nullptr;  ///< Other threads clear it, under the list's mutex.
    std::atomic<int> epoll_ = kNoLoop;
    std::atomic<bool> waiting_ = false;
};

}  // namespace stackprinter::preload
