#include "debuginfo/dwarf_unit.h"

#include <dwarf.h>

#include <algorithm>

#include "debuginfo/dwarf_names.h"
#include "debuginfo/folded_lines.h"

namespace stackprinter::detail {
namespace {

bool MayHoldCode(int tag, bool isC) {
    switch (tag) {
        case DW_TAG_subprogram:
        case DW_TAG_inlined_subroutine:
        case DW_TAG_lexical_block:
        case DW_TAG_try_block:
        case DW_TAG_catch_block:
        case DW_TAG_namespace:
        case DW_TAG_module:
            return true;
        case DW_TAG_class_type:
        case DW_TAG_structure_type:
        case DW_TAG_union_type:
            return !isC;
        default:
            return false;
    }
}

std::optional<Dwarf_Word> DieNumber(Dwarf_Die& die, unsigned name) {
    Dwarf_Attribute attribute{};
    Dwarf_Word value = 0;
    return dwarf_formudata(dwarf_attr(&die, name, &attribute), &value) == 0 ? std::optional(value)
                                                                            : std::nullopt;
}

}  // namespace

uint64_t AppendDieRanges(Dwarf_Die& die, size_t value, uint64_t codeStart,
                         std::vector<RangeIndex::Range>& ranges) {
    uint64_t discardedEnd = 0;
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &start, &end)) > 0;) {
        if (start < codeStart) {
            discardedEnd = std::max(discardedEnd, end);
        } else if (start < end) {
            ranges.push_back({start, end, value});
        }
    }
    return discardedEnd;
}

DwarfUnit::DwarfUnit(Dwarf_Die unit, uint64_t codeStart) : unit_(unit) {
    Dwarf_Attribute attribute{};
    if (const char* folder = dwarf_formstring(dwarf_attr(&unit_, DW_AT_comp_dir, &attribute))) {
        folder_ = folder;
        folder_ += folder_.empty() || folder_.ends_with('/') ? "" : "/";
    }
    // With -gsplit-dwarf the lines are here and the DIEs in a .dwo file, whose id libdw checks.
    uint8_t type = 0;
    Dwarf_Die split{};
    dwarf_cu_info(unit_.cu, nullptr, &type, nullptr, &split, nullptr, nullptr, nullptr);
    lacksSplitFile_ = type == DW_UT_skeleton && split.addr == nullptr;
    Dwarf_Die root = type == DW_UT_skeleton && !lacksSplitFile_ ? split : unit_;
    const int language = dwarf_srclang(&root);
    isC_ = language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11;
    IndexScopes(root, codeStart);
}

void DwarfUnit::IndexScopes(Dwarf_Die root, uint64_t codeStart) {
    std::vector<RangeIndex::Range> ranges;
    std::vector<Scope> pending{{root}};  // DIEs whose children are still to be seen, and the scope of those.
    while (!pending.empty()) {
        auto [parent, enclosing] = pending.back();
        pending.pop_back();
        Dwarf_Die die{};
        for (int end = dwarf_child(&parent, &die); end == 0; end = dwarf_siblingof(&die, &die)) {
            const int tag = dwarf_tag(&die);
            if (!MayHoldCode(tag, isC_)) {
                continue;
            }
            std::optional<size_t> scope = enclosing;
            const bool inlined = tag == DW_TAG_inlined_subroutine && enclosing;
            if (tag == DW_TAG_subprogram || inlined) {
                const size_t before = ranges.size();
                discardedEnd_ =
                    std::max(discardedEnd_, AppendDieRanges(die, scopes_.size(), codeStart, ranges));
                // What was inlined into discarded code has addresses that look real, so it gets no scope.
                scope = inlined || ranges.size() > before ? std::optional(scopes_.size()) : std::nullopt;
                if (scope) {
                    scopes_.push_back({die, inlined ? enclosing : std::nullopt});
                }
            }
            if (dwarf_haschildren(&die) > 0) {
                pending.push_back({die, scope});
            }
        }
    }
    index_ = RangeIndex(std::move(ranges));
}

const std::string& DwarfUnit::NameOf(Dwarf_Die& function) {
    const auto [entry, isNew] = names_.try_emplace(DeclarationOf(function).addr);
    if (isNew) {
        entry->second = DwarfFunctionName(function, !isC_);
    }
    return entry->second;
}

Dwarf_Die& DwarfUnit::OutermostOf(size_t scope) {
    while (scopes_[scope].caller) {
        scope = *scopes_[scope].caller;
    }
    return scopes_[scope].die;
}

std::string DwarfUnit::WholePath(const char* file) const {
    const std::string_view path = file != nullptr ? file : "";
    return path.empty() || path.starts_with('/') || path.starts_with(folder_) ? std::string(path)
                                                                              : folder_ + file;
}

void DwarfUnit::SetCallSite(Dwarf_Die& call, Symbol& caller) {
    Dwarf_Files* files = nullptr;
    const auto file = DieNumber(call, DW_AT_call_file);
    if (file && dwarf_getsrcfiles(&unit_, &files, nullptr) == 0) {
        caller.file = WholePath(dwarf_filesrc(files, *file, nullptr, nullptr));
        caller.line = static_cast<uint32_t>(DieNumber(call, DW_AT_call_line).value_or(0));
    }
}

std::vector<Symbol> DwarfUnit::Resolve(uint64_t address, bool nameOutermost) {
    std::vector<Symbol> symbols(1);
    // libdw sorts the rows of discarded code in among the real ones, so where both lie, any could be wrong.
    Dwarf_Line* row = address > discardedEnd_ ? dwarf_getsrc_die(&unit_, address) : nullptr;
    const RangeIndex::Range* innermost = index_.Find(address);
    if (row != nullptr && innermost != nullptr) {
        row = RowDespiteFolding(unit_, scopes_[innermost->value].die, OutermostOf(innermost->value), address,
                                row);
    }
    if (row != nullptr) {
        int line = 0;
        dwarf_lineno(row, &line);
        symbols[0].file = WholePath(dwarf_linesrc(row, nullptr, nullptr));
        symbols[0].line = static_cast<uint32_t>(line);
    }
    if (innermost == nullptr) {
        return symbols;
    }
    Scope* scope = &scopes_[innermost->value];
    for (; scope->caller; scope = &scopes_[*scope->caller]) {
        symbols.back().function = NameOf(scope->die);
        symbols.back().inlined = true;
        SetCallSite(scope->die, symbols.emplace_back());
    }
    if (nameOutermost) {
        symbols.back().function = NameOf(scope->die);
        // A function split into hot and cold parts has a start for each, as it would have a symbol.
        std::vector<RangeIndex::Range> parts;
        AppendDieRanges(scope->die, 0, 0, parts);
        for (const RangeIndex::Range& part : parts) {
            if (part.start <= address && address < part.end) {
                symbols.back().offset = address - part.start;
            }
        }
    }
    return symbols;
}

}  // namespace stackprinter::detail
