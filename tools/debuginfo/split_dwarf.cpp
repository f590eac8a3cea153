#include "debuginfo/split_dwarf.h"

#include <elfutils/libdwfl.h>
#include <fmt/format.h>

#include <cstring>
#include <filesystem>

namespace stackprinter::detail {
namespace {

constexpr const char* kFirstToReadPackages = "0.191";

}  // namespace

bool ReadsDwarfPackages() {
    return strverscmp(dwfl_version(nullptr), kFirstToReadPackages) >= 0;
}

std::string SplitDwarfAdvice(const std::string& dwarf, const std::string& package) {
    const char* restore = "put its .dwo files back where it was built";
    if (package.empty()) {
        return restore;
    }
    if (!ReadsDwarfPackages()) {
        return fmt::format("reading {} needs elfutils {} or later, and this is {}; use a newer system, or {}",
                           package, kFirstToReadPackages, dwfl_version(nullptr), restore);
    }
    // libdw looks in one place only.
    std::error_code ignored;
    const std::string place = std::filesystem::canonical(dwarf, ignored).native() + ".dwp";
    return std::filesystem::equivalent(package, place, ignored)
               ? fmt::format("{} is of another build, or incomplete", package)
               : fmt::format("move or link {} to {}", package, place);
}

}  // namespace stackprinter::detail
