// For stalls in which the program's own code has no part but its loop.
#pragma once

#include <span>
#include <string>

#include "analysis/function_tree.h"

namespace stackprinter::detail {

/// Whether the program's own functions in `path`, outermost first, do no more than enter a library's event
/// loop.
bool OnlyRunsLoop(const NamedReport& report, std::span<const NamedFrame* const> path);

/// The innermost library that nearly all of the tree's time passes through, such as "libpango". Empty if
/// none.
std::string WorkingLibrary(const NamedReport& report, const FunctionTree& tree);

}  // namespace stackprinter::detail
