#pragma once

#include <elfutils/libdw.h>

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "symbols/range_index.h"
#include "symbols/symbolizer.h"

namespace stackprinter::detail {

/// Appends the DIE's address ranges with `value`. Linkers move the code that they discard to address 0 or
/// thereabouts, so ranges that start below `codeStart` are left out. Returns the highest end among those.
uint64_t AppendDieRanges(Dwarf_Die& die, size_t value, uint64_t codeStart,
                         std::vector<RangeIndex::Range>& ranges);

/// One compilation unit's functions and inlined calls, by address. The DIEs are walked once, where
/// dwarf_getscopes would walk them for every address.
class DwarfUnit {
public:
    DwarfUnit(Dwarf_Die unit, uint64_t codeStart);

    /// Innermost first, and never empty. The last is named only with `nameOutermost`.
    std::vector<Symbol> Resolve(uint64_t address, bool nameOutermost);

    /// Whether its functions are described in a .dwo file that was not found.
    bool LacksSplitFile() const { return lacksSplitFile_; }

private:
    struct Scope {
        Dwarf_Die die{};
        std::optional<size_t> caller;  // The earlier scope that it was inlined into.
    };

    void IndexScopes(Dwarf_Die root, uint64_t codeStart);
    const std::string& NameOf(Dwarf_Die& function);
    Dwarf_Die& OutermostOf(size_t scope);
    std::string WholePath(const char* file) const;
    void SetCallSite(Dwarf_Die& call, Symbol& caller);

    Dwarf_Die unit_;
    std::string folder_;  // Where it was compiled, with a slash; or empty.
    bool isC_ = false;
    bool lacksSplitFile_ = false;
    std::vector<Scope> scopes_;  // Callers first, so the greatest index at an address is the innermost.
    RangeIndex index_;
    std::unordered_map<const void*, std::string> names_;  // By declaration.
    uint64_t discardedEnd_ = 0;
};

}  // namespace stackprinter::detail
