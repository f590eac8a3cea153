#pragma once

#include <string>
#include <vector>

#include "core/module.h"

namespace stackprinter::detail {

/// How much a module's files tell. Each level includes those before it.
enum class SymbolLevel { kNone, kExports, kFunctions, kLines, kAll };

/// One printable line: what the module lacks, the obstacles met, and how to supply it. Empty if there is
/// nothing to say.
std::string MissingSymbolsLine(const Module& module, SymbolLevel level,
                               const std::vector<std::string>& obstacles, bool askedServer);

}  // namespace stackprinter::detail
