#pragma once

#include <csignal>
#include <initializer_list>

namespace stackprinter::detail {

/// Every signal but those that a faulting instruction raises.
inline sigset_t AsynchronousSignals() {
    sigset_t signals;
    sigfillset(&signals);
    // The kernel kills a thread that has one of these blocked, skipping crash and seccomp handlers.
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS}) {
        sigdelset(&signals, fault);
    }
    return signals;
}

}  // namespace stackprinter::detail
