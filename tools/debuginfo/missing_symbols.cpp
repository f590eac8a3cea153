#include "debuginfo/missing_symbols.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "os/module_finder.h"
#include "print/inert_text.h"

namespace stackprinter::detail {
namespace {

constexpr std::array kMissingAtLevel = {"no symbols", "names of exported functions only",
                                        "no files, lines or inlined frames", "no inlined frames"};

std::string SymbolAdvice(const Module& module, SymbolLevel level, bool askedServer) {
    if (level == SymbolLevel::kLines) {
        return "put its .dwo files back where it was built";
    }
    if (module.buildId.empty()) {
        return "pass --symbols DIR with its unstripped binary, built with -g";
    }
    return fmt::format(
        "pass --symbols DIR with {}{}",
        module.path == "[vdso]" ? "that kernel's vdso file" : "its debug file or unstripped binary",
        askedServer ? "" : ", or try --debuginfod");
}

}  // namespace

std::string MissingSymbolsLine(const Module& module, SymbolLevel level,
                               const std::vector<std::string>& obstacles, bool askedServer) {
    std::vector<std::string> clauses;
    // The vdso is a few exported functions, and more than their names is seldom to be had.
    if (level < (module.path == "[vdso]" ? SymbolLevel::kExports : SymbolLevel::kAll)) {
        clauses.emplace_back(kMissingAtLevel.at(static_cast<size_t>(level)));
        clauses.insert(clauses.end(), obstacles.begin(), obstacles.end());
        clauses.push_back(SymbolAdvice(module, level, askedServer));
    }
    if (level != SymbolLevel::kNone && !HasIdentity(module)) {
        clauses.emplace_back("its file was chosen by path alone, and may be of another build");
    }
    if (clauses.empty()) {
        return {};
    }
    const std::string build =
        module.buildId.empty() ? "no build id" : "build id " + std::string(module.buildId);
    return Printable(
        fmt::format("{} ({}): {}", std::string_view(module.path), build, fmt::join(clauses, "; ")));
}

}  // namespace stackprinter::detail
