#pragma once

#include <string>

namespace stackprinter::detail {

/// Finishes what Demangle gave: a C++ symbol that was too long for it is demangled, up to 32 KiB.
std::string WithLongNameDemangled(std::string name);

}  // namespace stackprinter::detail
