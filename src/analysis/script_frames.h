// What is different about the functions of an interpreted language, when it comes to blame.
#pragma once

#include <span>
#include <string>

#include "analysis/named_report.h"

namespace stackprinter::detail {

/// What tells a script's function from others of its name, and holds when the program is edited or installed
/// elsewhere. `path` is the calls that it is one of, outermost first.
std::string ScriptIdentity(const NamedReport& report, const NamedFrame& frame,
                           std::span<const NamedFrame* const> path);

/// Whether it runs its language's event loop. A launcher may reach that through any number of calls.
bool RunsScriptLoop(const NamedFunction& function);

}  // namespace stackprinter::detail
