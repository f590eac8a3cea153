#pragma once

#include <elfutils/libdw.h>

#include <string>

namespace stackprinter::detail {

/// The DIE that declares a function, where its definition and its inlined copies all lead.
Dwarf_Die DeclarationOf(Dwarf_Die die);

/// The name of a function's DIE, inlined or not. Empty if it has none.
///
/// g++ records no mangled name for a function with internal linkage, which includes every template that
/// is instantiated with a lambda. With `qualify` such a name gets its namespaces and classes.
std::string DwarfFunctionName(Dwarf_Die function, bool qualify);

}  // namespace stackprinter::detail
