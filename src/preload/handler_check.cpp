// Unwinding answers if it meets a signal frame or reaches the thread's first frame. It stops short on a fiber
// and in generated code. Then a handler is taken to be running if both of these hold:
//   - The rest of the stack holds a handler's return address. By itself that may be a leftover.
//   - Some handled signal is blocked, as it is while its handler runs, or has SA_NODEFER.
#include "preload/handler_check.h"

#include <sys/uio.h>
#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <array>
#include <boost/container/static_vector.hpp>
#include <cerrno>
#include <span>

#include "preload/arch/arch.h"

namespace stackprinter::preload {
namespace {

constexpr int kMaxFrames = 4096;
// More than a handler's frames take, and little enough to read in well under a millisecond.
constexpr size_t kSearchBytes = size_t{1} << 20;
constexpr size_t kSmallestPage = 4096;

struct Walk {
    enum End { kCutShort, kSignalFrame, kFirstFrame };

    End end = kCutShort;
    int frames = 0;
    bool lacksTable = false;
    uintptr_t pc = 0;  ///< Of the last frame reached.
    uintptr_t stack = 0;
};

[[gnu::tls_model("initial-exec")]] constinit thread_local Walk* currentWalk = nullptr;

_Unwind_Reason_Code VisitFrame(_Unwind_Context* context, void* /*unused*/) {
    Walk& walk = *currentWalk;
    int interrupted = 0;
    walk.pc = _Unwind_GetIPInfo(context, &interrupted);
    walk.stack = _Unwind_GetCFA(context);
    ++walk.frames;
    if (interrupted != 0) {
        walk.end = Walk::kSignalFrame;
    } else if (walk.pc == 0) {
        walk.end = Walk::kFirstFrame;
    }
    const bool goesOn = walk.end == Walk::kCutShort && !walk.lacksTable && walk.frames < kMaxFrames;
    return goesOn ? _URC_NO_REASON : _URC_NORMAL_STOP;
}

class Handlers {
public:
    explicit Handlers(const sigset_t& blocked) {
        for (int signal = 1; signal < NSIG; ++signal) {
            struct sigaction action{};
            if (sigaction(signal, nullptr, &action) != 0) {
                continue;
            }
            const auto restorer = reinterpret_cast<uintptr_t>(action.sa_restorer);
            if (restorer != 0 && !ReturnThrough(restorer)) {
                restorers_.push_back(restorer);
            }
            const bool handled = (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN) ||
                                 (static_cast<unsigned>(action.sa_flags) & SA_RESETHAND) != 0;
            mayRun_ |= handled && (sigismember(&blocked, signal) == 1 || (action.sa_flags & SA_NODEFER) != 0);
        }
    }

    bool ReturnThrough(uintptr_t address) const {
        return std::ranges::find(restorers_, address) != restorers_.end() || IsKernelSignalReturn(address);
    }
    bool MayRun() const { return mayRun_; }

private:
    boost::container::static_vector<uintptr_t, NSIG> restorers_;
    bool mayRun_ = false;
};

// A fiber's bounds are unknown, so the kernel does the reading, and may go on into whatever lies above.
bool MayHoldHandlerReturn(uintptr_t stack, const Handlers& handlers) {
    std::array<uintptr_t, kSmallestPage / sizeof(uintptr_t)> words{};
    for (uintptr_t at = stack; at < stack + kSearchBytes;) {
        const size_t size = kSmallestPage - at % kSmallestPage;
        const iovec to{words.data(), size};
        const iovec from{reinterpret_cast<void*>(at), size};
        if (process_vm_readv(gettid(), &to, 1, &from, 1, 0) < 0) {
            return errno != EFAULT;
        }
        if (std::ranges::any_of(std::span(words).first(size / sizeof(uintptr_t)),
                                [&](uintptr_t word) { return handlers.ReturnThrough(word); })) {
            return true;
        }
        at += size;
    }
    return false;
}

}  // namespace

bool MayBeInSignalHandler(const sigset_t& blocked) {
    Walk walk;
    currentWalk = &walk;
    _Unwind_Backtrace(VisitFrame,
                      nullptr);  // Our own copy, in which no program registers frames under a lock.
    currentWalk = nullptr;
    if (walk.end != Walk::kCutShort) {
        return walk.end == Walk::kSignalFrame;
    }
    const Handlers handlers(blocked);
    return handlers.ReturnThrough(walk.pc) ||
           (handlers.MayRun() && MayHoldHandlerReturn(walk.stack, handlers));
}

// The linker sends libgcc's search for an unwind table here. Finding none, libgcc would read the code at
// `pc`, and a fiber's last return address can be any number. So it gets some table, and is stopped before
// it acts on it.
extern "C" const void* __real__Unwind_Find_FDE(void* pc, void* bases);
extern "C" [[gnu::used]] const void* __wrap__Unwind_Find_FDE(void* pc, void* bases) {
    const void* table = __real__Unwind_Find_FDE(pc, bases);
    if (table != nullptr || currentWalk == nullptr) {
        return table;
    }
    currentWalk->lacksTable = true;
    return __real__Unwind_Find_FDE(reinterpret_cast<void*>(&StackprinterCallOnStack), bases);
}

}  // namespace stackprinter::preload
