// The watched threads of the process, and the epoll set that each serves.
//
// Thread pools such as Asio's and Tokio's pass one epoll set from thread to thread, and a thread that has
// passed it on idles on a condition variable. That would look like a hang. So a thread stops being
// watched when another begins to wait on its set while it is not waiting there itself.
#pragma once

#include <stackprinter/stackprinter_c.h>

#include <atomic>

namespace stackprinter::preload {

/// Only its own thread calls its methods, which are safe in a signal handler. Entries are reused and never
/// freed, so that the list can be read with no lock.
class ListedWatch {
public:
    /// These two run under RunSafely. Null if the thread is not to be watched, or not just now.
    static ListedWatch* ForThisThread(bool& tryAgain);
    static void Destroy(ListedWatch* watch);
    /// Under RunSafely. Each thread will be watched afresh from its loop's next wait.
    static void EndAllWatches();
    static void ResetInChild();

    /// `epoll` is -1 for a poll or select loop.
    void EnterWait(int epoll) {
        waiting_.store(true, std::memory_order_relaxed);
        if (epoll != epoll_.load(std::memory_order_relaxed) || !IsWatched()) {
            TakeOver(epoll);
        }
    }
    void LeaveWait() { waiting_.store(false, std::memory_order_relaxed); }
    bool IsWatched() const { return watch_ != nullptr; }
    void LeaveLoop() { epoll_.store(kNoLoop, std::memory_order_relaxed); }

private:
    static constexpr int kNoLoop = -2;

    void TakeOver(int epoll);

    ListedWatch* next_ = nullptr;
    bool inUse_ = false;                                ///< Under the list's mutex.
    std::atomic<stackprinter_watch*> watch_ = nullptr;  ///< Whichever thread clears it destroys it.
    std::atomic<int> epoll_ = kNoLoop;
    std::atomic<bool> waiting_ = false;
};

}  // namespace stackprinter::preload
