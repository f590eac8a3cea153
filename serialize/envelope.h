// The header that reports and snapshots share: magic, version, length and checksum.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <string_view>

#include "core/arena.h"

namespace stackprinter::detail {

struct Envelope {
    std::string_view magic;  ///< Eight bytes.
    uint32_t version;        ///< The one that is written. Those from 1 up to it are read.
    uint32_t maxPayload;
    const char* noun;  ///< For error messages.

    struct Content {
        uint32_t version;
        String payload;
    };

    static constexpr size_t kHeaderSize = 20;

    /// The header followed by the payload. Never calls malloc.
    String Wrap(std::string_view payload) const;
    /// Reads one header and returns its checked payload. Memory grows only with the bytes really read.
    /// Throws FormatError.
    Content Unwrap(std::istream& in) const;
};

}  // namespace stackprinter::detail
