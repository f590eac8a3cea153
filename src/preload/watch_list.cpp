#include "preload/watch_list.h"

#include <cstdlib>
#include <new>
#include <utility>

#include "preload/process.h"

namespace stackprinter::preload {
namespace {

pthread_mutex_t listMutex = PTHREAD_MUTEX_INITIALIZER;
ListedWatch* listHead = nullptr;
bool toldOfPool = false;

}  // namespace

ListedWatch* ListedWatch::ForThisThread() {
    void* memory = malloc(sizeof(ListedWatch));  // operator new would bring in libstdc++.
    stackprinter_watch* watch = memory != nullptr ? WatchThisThread() : nullptr;
    if (watch == nullptr) {
        free(memory);
        return nullptr;
    }
    auto* listed = new (memory) ListedWatch;
    listed->watch_ = watch;
    const Exclusive exclusive(listMutex);
    listed->next_ = std::exchange(listHead, listed);
    return listed;
}

void ListedWatch::Destroy(ListedWatch* watch) {
    const Exclusive exclusive(listMutex);
    for (ListedWatch** link = &listHead; *link != nullptr; link = &(*link)->next_) {
        if (*link == watch) {
            *link = watch->next_;
            LoadedLibrary().watch_destroy(watch->watch_);
            free(watch);
            return;
        }
    }
}

void ListedWatch::ResetInChild() {
    listMutex = PTHREAD_MUTEX_INITIALIZER;
    listHead = nullptr;
}

void ListedWatch::EnterWait(int epoll) {
    waiting_.store(true, std::memory_order_relaxed);
    if (epoll != epoll_.load(std::memory_order_relaxed) || watch_ == nullptr) {
        TakeOver(epoll);
    }
}

bool ListedWatch::LeaveWait() {
    waiting_.store(false, std::memory_order_relaxed);
    return watch_ != nullptr;
}

void ListedWatch::TakeOver(int epoll) {
    const bool sameSet = epoll_.exchange(epoll) == epoll;
    if (!sameSet && watch_ == nullptr) {
        watch_ = WatchThisThread();  // What it lost was another loop.
    }
    if (epoll < 0) {
        return;
    }
    const Exclusive exclusive(listMutex);
    if (sameSet && !std::exchange(toldOfPool, true)) {
        Note("threads that take turns at one epoll set are not watched");
    }
    for (ListedWatch* other = listHead; other != nullptr; other = other->next_) {
        if (other != this && other->epoll_ == epoll && !other->waiting_) {
            LoadedLibrary().watch_destroy(other->watch_.exchange(nullptr));
        }
    }
}

}  // namespace stackprinter::preload
