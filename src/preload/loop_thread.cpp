#include "preload/loop_thread.h"

#include <atomic>
#include <cerrno>
#include <ctime>
#include <new>
#include <utility>

#include "preload/loop_finder.h"
#include "preload/process.h"
#include "preload/watch_list.h"

namespace stackprinter::preload {
namespace {

microseconds CoarseNow() {
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return std::chrono::seconds(now.tv_sec) + microseconds(now.tv_nsec / 1000);
}

struct LoopThread {
    // Built at first use and never destroyed: registering a thread_local's destructor allocates.
    LoopFinder& Finder() {
        if (finder == nullptr) {
            finder = new (finderStorage) LoopFinder(CoarseNow, Weigh);
        }
        return *finder;
    }

    alignas(LoopFinder) std::byte finderStorage[sizeof(LoopFinder)]{};
    LoopFinder* finder = nullptr;
    ListedWatch* watch = nullptr;
    bool refused = false;
    bool inOurCode = false;
    std::optional<stackprinter_token> task;
};

bool active = false;
pthread_key_t threadExitKey;
// The default model allocates on first use, which may be in a signal handler.
[[gnu::tls_model("initial-exec")]] constinit thread_local LoopThread self;

// Keeps errno, and keeps out the calls of a signal handler or of the code that we call ourselves.
class OurCode {
public:
    OurCode() {
        self.inOurCode = true;
        std::atomic_signal_fence(std::memory_order_seq_cst);
    }
    OurCode(const OurCode&) = delete;
    OurCode& operator=(const OurCode&) = delete;
    ~OurCode() {
        std::atomic_signal_fence(std::memory_order_seq_cst);
        self.inOurCode = false;
        errno = error_;
    }

private:
    int error_ = errno;
};

void CancelTask() {
    if (const auto task = std::exchange(self.task, std::nullopt)) {
        LoadedLibrary().task_cancel(*task);
    }
}

void StartWatching() {
    self.watch = ListedWatch::ForThisThread();
    self.refused = self.watch == nullptr;
    pthread_setspecific(threadExitKey, self.watch);
}

void Forget(int descriptor) {
    self.Finder().OnClose(descriptor);
    if (!self.Finder().HasLoop()) {
        CancelTask();
        if (self.watch != nullptr) {
            self.watch->LeaveLoop();
        }
    }
}

void OnThreadExit(void* /*watch*/) {
    const OurCode ours;
    CancelTask();
    ListedWatch::Destroy(std::exchange(self.watch, nullptr));
    self.refused = true;
}

// The child may go on in the parent's loop, start its own, or have none; its waits will tell.
void OnForkInChild() {
    ResetProcessInChild();
    ListedWatch::ResetInChild();
    self = {};
}

[[gnu::constructor]] void OnLoad() {
    const OurCode ours;
    active = SetUpProcess() && pthread_key_create(&threadExitKey, OnThreadExit) == 0 &&
             pthread_atfork(nullptr, nullptr, OnForkInChild) == 0;
}

}  // namespace

bool IsActive() {
    return active && !self.inOurCode && !self.refused;
}

bool BeforeWait(const PollCall& wait) {
    const OurCode ours;
    const Verdict verdict = self.Finder().OnWait(wait, HangThreshold());
    if (verdict == Verdict::kOther) {
        return false;
    }
    if (verdict == Verdict::kNewLoop) {
        CancelTask();
    } else if (const auto task = std::exchange(self.task, std::nullopt)) {
        LoadedLibrary().task_end(*task);
    }
    if (self.watch == nullptr) {
        StartWatching();
    }
    if (self.watch != nullptr) {
        self.watch->EnterWait(wait.epoll ? wait.firstSource : -1);
    }
    return self.watch != nullptr;
}

void AfterLoopWait(const PollCall& wait, int result) {
    const OurCode ours;
    if (result < 0 && errno != EINTR && wait.epoll) {
        Forget(wait.firstSource);  // It is no epoll descriptor, or another thread has closed it.
    }
    // A signal handler that ran during the wait may have forked, closed the loop or waited in it.
    if (self.watch != nullptr && self.watch->LeaveWait() && self.Finder().HasLoop() && !self.task) {
        self.task = LoadedLibrary().task_begin(wait.taskName);
    }
}

void BeforeClose(int descriptor) {
    if (IsActive() && descriptor >= 0 && self.Finder().Knows(descriptor) && IsOwnProcess()) {
        const OurCode ours;
        Forget(descriptor);
    }
}

void BeforeLosingAccess() {
    if (IsActive()) {
        const OurCode ours;
        LoadLibraryEarly();
    }
}

}  // namespace stackprinter::preload
