#pragma once

#include <string_view>

#include "symbols/symbolizer.h"

namespace stackprinter::detail {

/// What a name from a perf map says. V8's give a function, its file and its first line, and are the same
/// whichever of its compilers made the code. A JVM's lose their return type. Others stay as they are.
Symbol SymbolOfJitName(std::string_view name);

}  // namespace stackprinter::detail
