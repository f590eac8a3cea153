// What a process under the preloaded library has one of: its settings, the real library and a watchdog.
#pragma once

#include <pthread.h>

#include "preload/library.h"
#include "preload/poll_call.h"

namespace stackprinter::preload {

/// Reads the environment now, since servers overwrite it to set their title. Call it before main.
/// Returns false, having said why, if nothing is to be watched.
bool SetUpProcess();

/// In a forked child, forgets the parent's watchdog.
void ResetProcessInChild();

/// False in the child of a vfork or a raw clone, whose memory is, or mirrors, another process's.
bool IsOwnProcess();

microseconds HangThreshold();

/// Loads the real library while the process can still reach its file.
void LoadLibraryEarly();

/// Starts the watchdog if need be. Null for a thread that is not to be watched, or that cannot be.
stackprinter_watch* WatchThisThread();

/// Valid once WatchThisThread has given a watch.
const Library& LoadedLibrary();

/// One line on standard error.
[[gnu::format(printf, 1, 2)]] void Note(const char* format, ...);

/// Holds a mutex, and keeps the thread from being cancelled inside our code.
class Exclusive {
public:
    explicit Exclusive(pthread_mutex_t& mutex) : mutex_(mutex) {
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancelState_);
        pthread_mutex_lock(&mutex_);
    }
    Exclusive(const Exclusive&) = delete;
    Exclusive& operator=(const Exclusive&) = delete;
    ~Exclusive() {
        pthread_mutex_unlock(&mutex_);
        pthread_setcancelstate(cancelState_, nullptr);
    }

private:
    pthread_mutex_t& mutex_;
    int cancelState_ = 0;
};

}  // namespace stackprinter::preload
