// -gsplit-dwarf leaves functions and inlined calls in .dwo files, which dwp packs into one .dwp file.
#pragma once

#include <string>

namespace stackprinter::detail {

/// Whether this libdw reads .dwp files.
bool ReadsDwarfPackages();

/// What to do if units of the file at `dwarf` lack their other half. `package` is its .dwp file, or empty.
std::string SplitDwarfAdvice(const std::string& dwarf, const std::string& package);

}  // namespace stackprinter::detail
