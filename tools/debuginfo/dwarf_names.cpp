#include "debuginfo/dwarf_names.h"

#include <dwarf.h>

#include <vector>

#include "debuginfo/long_names.h"
#include "symbols/demangle.h"

namespace stackprinter::detail {
namespace {

constexpr int kMaxDieHops = 32;  // Real chains have two or three links; a damaged file can have a cycle.

const char* DieString(Dwarf_Die& die, unsigned name) {
    Dwarf_Attribute attribute{};
    const char* text = dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute));
    return text != nullptr ? text : "";
}

// Only C++ and Rust names count: in C the attribute holds an assembler alias, such as "__GI_memchr".
const char* MangledName(Dwarf_Die& die) {
    for (const unsigned attribute : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name}) {
        const std::string_view name = DieString(die, attribute);
        if (name.starts_with("_Z") || name.starts_with("_R")) {
            return name.data();
        }
    }
    return nullptr;
}

// Outermost first, without the unit. DIEs lie in pre-order, so the way down is through the last child
// that does not start after the target. dwarf_getscopes_die would visit every DIE before it.
std::vector<Dwarf_Die> AncestorsOf(Dwarf_Die target) {
    std::vector<Dwarf_Die> ancestors;
    Dwarf_Die at{};
    if (dwarf_diecu(&target, &at, nullptr, nullptr) == nullptr) {
        return {};
    }
    for (Dwarf_Die next{}; dwarf_child(&at, &next) == 0; ancestors.push_back(at)) {
        do {
            at = next;
        } while (dwarf_siblingof(&at, &next) == 0 && next.addr <= target.addr);
        if (at.addr == target.addr) {
            return ancestors;
        }
    }
    return {};
}

std::string ScopeName(Dwarf_Die& scope, std::string_view inner) {
    if (const char* name = DieString(scope, DW_AT_name); *name != '\0') {
        return name;
    }
    if (dwarf_tag(&scope) == DW_TAG_namespace) {
        return "(anonymous namespace)";
    }
    return inner.starts_with("operator()") ? "{lambda}" : "{unnamed type}";
}

}  // namespace

Dwarf_Die DeclarationOf(Dwarf_Die die) {
    Dwarf_Attribute link{};
    for (int hops = 0; hops < kMaxDieHops; ++hops) {
        Dwarf_Die target{};
        if ((dwarf_attr(&die, DW_AT_abstract_origin, &link) == nullptr &&
             dwarf_attr(&die, DW_AT_specification, &link) == nullptr) ||
            dwarf_formref_die(&link, &target) == nullptr) {
            break;
        }
        die = target;
    }
    return die;
}

std::string DwarfFunctionName(Dwarf_Die function, bool qualify) {
    std::string name;
    // Each round names one function; the next is the one whose local class or lambda it belongs to.
    for (int hops = 0; hops < kMaxDieHops; ++hops) {
        const char* mangled = MangledName(function);
        name.insert(0, mangled != nullptr ? WithLongNameDemangled(Demangle(mangled))
                                          : DieString(function, DW_AT_name));
        if (mangled != nullptr || !qualify || name.empty()) {
            break;
        }
        std::vector<Dwarf_Die> scopes = AncestorsOf(DeclarationOf(function));
        for (; !scopes.empty() && dwarf_tag(&scopes.back()) != DW_TAG_subprogram; scopes.pop_back()) {
            if (dwarf_tag(&scopes.back()) != DW_TAG_lexical_block) {
                name.insert(0, ScopeName(scopes.back(), name) + "::");
            }
        }
        if (scopes.empty()) {
            break;
        }
        function = scopes.back();
        name.insert(0, "::");
    }
    return name;
}

}  // namespace stackprinter::detail
