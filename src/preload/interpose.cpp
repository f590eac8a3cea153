// The libc functions that this library stands in front of. Each calls the real one once, with the same
// arguments, and returns its result and errno. A cancelled thread unwinds through them.

// Fortified headers define poll and ppoll inline.
#undef _FORTIFY_SOURCE

#include <dlfcn.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

#include "preload/loop_thread.h"

extern "C" int __poll_chk(pollfd* descriptors, nfds_t count, int timeout, size_t size);
extern "C" int __ppoll_chk(pollfd* descriptors, nfds_t count, const timespec* timeout, const sigset_t* mask,
                           size_t size);

namespace stackprinter::preload {
namespace {

// The definition of a function that comes after ours.
class Next {
public:
    constexpr explicit Next(const char* name) : name_(name) {}

    // Other libraries' constructors may call before ours has run.
    void* Address() {
        void* address = address_.load(std::memory_order_relaxed);
        if (address == nullptr) {
            address_ = address = dlsym(RTLD_NEXT, name_);
        }
        return address;
    }

private:
    const char* name_;
    std::atomic<void*> address_ = nullptr;
};

// The lookup is made before main, because dlsym is not safe in a signal handler.
#define DECLARE_NEXT(name)                      \
    constinit Next next_##name(#name);          \
    [[gnu::constructor]] void LookUp_##name() { \
        next_##name.Address();                  \
    }
#define NEXT(name) reinterpret_cast<decltype(&::name)>(next_##name.Address())

DECLARE_NEXT(epoll_wait)
DECLARE_NEXT(epoll_pwait)
DECLARE_NEXT(epoll_pwait2)
DECLARE_NEXT(poll)
DECLARE_NEXT(ppoll)
DECLARE_NEXT(__poll_chk)
DECLARE_NEXT(__ppoll_chk)
DECLARE_NEXT(select)
DECLARE_NEXT(pselect)
DECLARE_NEXT(close)
DECLARE_NEXT(chroot)
DECLARE_NEXT(setuid)
DECLARE_NEXT(seteuid)
DECLARE_NEXT(setreuid)
DECLARE_NEXT(setresuid)

microseconds Timeout(int milliseconds) {
    return milliseconds < 0 ? kForever : std::chrono::milliseconds(milliseconds);
}

// Rounds up, so that only a wait that cannot block has no timeout.
microseconds Timeout(int64_t seconds, int64_t fraction, int64_t fractionPerMicrosecond) {
    if (seconds < 0 || seconds > INT32_MAX || fraction < 0 || fraction > INT32_MAX) {
        return kForever;
    }
    return std::chrono::seconds(seconds) +
           microseconds((fraction + fractionPerMicrosecond - 1) / fractionPerMicrosecond);
}

microseconds Timeout(const timespec* time) {
    return time == nullptr ? kForever : Timeout(time->tv_sec, time->tv_nsec, 1000);
}

microseconds Timeout(const timeval* time) {
    return time == nullptr ? kForever : Timeout(time->tv_sec, time->tv_usec, 1);
}

void Describe(PollCall& wait, int epoll) {
    wait.epoll = true;
    wait.AddSource(epoll);
    wait.taskName = "epoll loop";
}

void Describe(PollCall& wait, const pollfd* descriptors, nfds_t count) {
    wait.AddSources(descriptors, count);
    wait.taskName = "poll loop";
}

void Describe(PollCall& wait, const fd_set* readable, int count) {
    wait.AddSources(readable, count);
    wait.taskName = "select loop";
}

// Inlined, so that the two builtins speak of the interposed function's frame.
template <class Call, class... Sources>
[[gnu::always_inline]] inline int Observe(Call call, microseconds timeout, Sources... sources) {
    if (!IsActive()) {
        return call();
    }
    PollCall wait;
    wait.site = reinterpret_cast<uintptr_t>(__builtin_return_address(0));
    wait.stack = reinterpret_cast<uintptr_t>(__builtin_dwarf_cfa());
    wait.timeout = timeout;
    Describe(wait, sources...);
    const bool loopWait = BeforeWait(wait);
    const int result = call();
    if (loopWait) {
        AfterLoopWait(wait, result);
    }
    return result;
}

}  // namespace
}  // namespace stackprinter::preload

using namespace stackprinter::preload;

#pragma GCC visibility push(default)
extern "C" {

int epoll_wait(int epoll, epoll_event* events, int count, int timeout) {
    return Observe([&] { return NEXT(epoll_wait)(epoll, events, count, timeout); }, Timeout(timeout), epoll);
}

int epoll_pwait(int epoll, epoll_event* events, int count, int timeout, const sigset_t* mask) {
    return Observe([&] { return NEXT(epoll_pwait)(epoll, events, count, timeout, mask); }, Timeout(timeout),
                   epoll);
}

int epoll_pwait2(int epoll, epoll_event* events, int count, const timespec* timeout, const sigset_t* mask) {
    return Observe([&] { return NEXT(epoll_pwait2)(epoll, events, count, timeout, mask); }, Timeout(timeout),
                   epoll);
}

int poll(pollfd* descriptors, nfds_t count, int timeout) {
    return Observe([&] { return NEXT(poll)(descriptors, count, timeout); }, Timeout(timeout), descriptors,
                   count);
}

int ppoll(pollfd* descriptors, nfds_t count, const timespec* timeout, const sigset_t* mask) {
    return Observe([&] { return NEXT(ppoll)(descriptors, count, timeout, mask); }, Timeout(timeout),
                   descriptors, count);
}

int __poll_chk(pollfd* descriptors, nfds_t count, int timeout, size_t size) {
    return Observe([&] { return NEXT(__poll_chk)(descriptors, count, timeout, size); }, Timeout(timeout),
                   descriptors, std::min(count, size / sizeof(pollfd)));
}

int __ppoll_chk(pollfd* descriptors, nfds_t count, const timespec* timeout, const sigset_t* mask,
                size_t size) {
    return Observe([&] { return NEXT(__ppoll_chk)(descriptors, count, timeout, mask, size); },
                   Timeout(timeout), descriptors, std::min(count, size / sizeof(pollfd)));
}

int select(int count, fd_set* readable, fd_set* writable, fd_set* failed, timeval* timeout) {
    return Observe([&] { return NEXT(select)(count, readable, writable, failed, timeout); }, Timeout(timeout),
                   readable, count);
}

int pselect(int count, fd_set* readable, fd_set* writable, fd_set* failed, const timespec* timeout,
            const sigset_t* mask) {
    return Observe([&] { return NEXT(pselect)(count, readable, writable, failed, timeout, mask); },
                   Timeout(timeout), readable, count);
}

int close(int descriptor) {
    BeforeClose(descriptor);
    return NEXT(close)(descriptor);
}

int chroot(const char* path) noexcept {
    BeforeLosingAccess();
    return NEXT(chroot)(path);
}

int setuid(uid_t user) noexcept {
    BeforeLosingAccess();
    return NEXT(setuid)(user);
}

int seteuid(uid_t effective) noexcept {
    BeforeLosingAccess();
    return NEXT(seteuid)(effective);
}

int setreuid(uid_t real, uid_t effective) noexcept {
    BeforeLosingAccess();
    return NEXT(setreuid)(real, effective);
}

int setresuid(uid_t real, uid_t effective, uid_t saved) noexcept {
    BeforeLosingAccess();
    return NEXT(setresuid)(real, effective, saved);
}

// A program built with g++'s AddressSanitizer would refuse to start, because we are loaded before it.
[[gnu::no_sanitize_address]] const char* __asan_default_options() {
    return "verify_asan_link_order=0";
}
}
#pragma GCC visibility pop
