#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/module.h"
#include "os/file.h"

namespace stackprinter::detail {

/// Which build an ELF file belongs to. Unlike ElfLayout, it is also right for separate debug files,
/// whose program headers are missing or describe the file that they were split from.
struct ElfIdentity {
    std::string buildId;  ///< Lower-case hex; empty if it has none.
    uint32_t unwindHash = 0;
    bool holdsCode = false;

    /// True too if the module recorded no identity.
    bool Matches(const Module& module) const;
    bool operator==(const ElfIdentity&) const = default;
};

/// Reads headers only. None unless it is a 64-bit little-endian ELF file.
std::optional<ElfIdentity> ReadElfIdentity(const File& file);

/// A build id from input must pass this before it becomes part of a path or URL.
bool IsBuildIdText(std::string_view text);

}  // namespace stackprinter::detail
