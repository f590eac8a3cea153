#pragma once

#include <cstdint>
#include <string_view>

namespace stackprinter::detail {

/// FNV-1a. Users keep fingerprints and ids made from it, so it must not vary with the platform or a library's
/// version.
constexpr uint64_t StableHash(std::string_view bytes) {
    uint64_t hash = 0xcbf29ce484222325;
    for (const char byte : bytes) {
        hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
    }
    return hash;
}

}  // namespace stackprinter::detail
