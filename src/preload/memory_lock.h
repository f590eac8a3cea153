// mlockall without the engine, which would take a third of the usual limit of 8 MiB.
#pragma once

namespace stackprinter::preload {

/// Does what `lockAll`, the real mlockall, would do in a process without the engine. Sets errno like it.
int LockProgramMemory(int (*lockAll)(int), int flags);

}  // namespace stackprinter::preload
