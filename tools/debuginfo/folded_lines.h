// A linker that folds identical functions into one leaves the line rows of all of them at its address.
#pragma once

#include <elfutils/libdw.h>

#include <cstdint>

namespace stackprinter::detail {

/// Returns `row`, which libdw gave for `address`, unless `function` was folded. Then it returns a row of
/// `scope`, which is the function or the innermost call that was inlined there; or null if there is none.
Dwarf_Line* RowDespiteFolding(Dwarf_Die& unit, Dwarf_Die& scope, Dwarf_Die& function, uint64_t address,
                              Dwarf_Line* row);

}  // namespace stackprinter::detail
