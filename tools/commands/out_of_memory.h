// When memory runs out, the tool says so and exits on the spot.
//
// Going on is not safe. libelf, libdw and the demangler take a failed allocation for a file or a name that
// they cannot read, which would change names and fingerprints without a word, and libdw also asserts. So this
// program has a malloc and an mmap of its own, for every library in it, which never return that failure.
#pragma once

#include <string>

namespace stackprinter::detail {

/// A stack that the kernel will not let grow gives SIGSEGV. This makes that the same error. Main thread only.
void CatchRefusedStackGrowth();

/// Names the one unfinished file to remove if memory runs out; empty for none. One thread at a time.
void RemoveIfOutOfMemory(const std::string& path);

}  // namespace stackprinter::detail
