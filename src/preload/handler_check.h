// Tells whether the calling thread is inside a signal handler. The kernel keeps no such flag.
#pragma once

#include <csignal>

namespace stackprinter::preload {

/// True in doubt. Safe in a signal handler, but needs about 16 KiB of stack.
/// `blocked` is the signal mask that the program has set on this thread.
bool MayBeInSignalHandler(const sigset_t& blocked);

}  // namespace stackprinter::preload
