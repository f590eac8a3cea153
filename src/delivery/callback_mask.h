// The signal mask that the user's callback runs with.
//
// A process that the callback starts inherits its mask, and with every signal blocked it could not be
// stopped. But our thread must not take a signal that the program handles or waits for. So only those are
// unblocked whose action is the default or none, and which no thread of the program was seen to block: for
// them, it makes no difference which thread they reach. The child of a fork gets the program's own mask.
#pragma once

#include <csignal>
#include <cstdint>

namespace stackprinter::detail {

class CallbackMask {
public:
    /// Takes the calling thread's mask for the program's.
    CallbackMask();

    /// Sets the mask on the calling thread, which is ours, for as long as it lives.
    class Scope {
    public:
        explicit Scope(CallbackMask& mask);
        Scope(const Scope&) = delete;
        Scope& operator=(const Scope&) = delete;
        ~Scope();

    private:
        sigset_t before_{};
    };

private:
    sigset_t Harmless();

    sigset_t program_{};
    uint64_t everBlocked_ = 0;  ///< Bit n - 1 is signal n.
};

}  // namespace stackprinter::detail
