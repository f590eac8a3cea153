// Where the files that this process has loaded really are. Nothing here calls malloc.
#pragma once

#include <cstdint>

#include "core/arena.h"

namespace stackprinter::detail {

/// The path of the file that is mapped at `address`; empty if there is none, or no /proc.
String MappedPath(uint64_t address);

/// The program's own path, even if it was started by running the loader. Empty without /proc.
String ProgramPath();

/// Where `size` bytes at `offset` can be read, in the file whose start is mapped at `start`; or 0.
uint64_t AddressOfFileBytes(uint64_t start, uint64_t offset, uint64_t size);

}  // namespace stackprinter::detail
