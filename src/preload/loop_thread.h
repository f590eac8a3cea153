// Turns the calling thread's waits into tasks.
//
// poll, select and close may be called in a signal handler, and in the child of a vfork. So these
// functions take a lock, or allocate, only for a wait that is judged to be a loop's. None changes errno.
#pragma once

#include "preload/poll_call.h"

namespace stackprinter::preload {

/// Whether waits are being looked at. False before our constructor has run.
bool IsActive();

/// Returns whether it is the loop's own wait, after which AfterLoopWait is due.
bool BeforeWait(const PollCall& wait);
void AfterLoopWait(const PollCall& wait, int result);

void BeforeClose(int descriptor);

/// For calls that may take away the process's access to files.
void BeforeLosingAccess();

}  // namespace stackprinter::preload
