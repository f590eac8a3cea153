#include "serialize/envelope.h"

#include <fmt/format.h>
#include <stackprinter/types.h>
#include <zlib.h>

#include <algorithm>
#include <boost/endian/conversion.hpp>
#include <istream>

namespace stackprinter::detail {
namespace {

constexpr size_t kVersionAt = 8;
constexpr size_t kLengthAt = 12;
constexpr size_t kChecksumAt = 16;

uint32_t FieldAt(std::string_view header, size_t at) {
    return boost::endian::load_little_u32(reinterpret_cast<const unsigned char*>(header.data() + at));
}

void SetField(String& header, size_t at, size_t value) {
    boost::endian::store_little_u32(reinterpret_cast<unsigned char*>(header.data() + at),
                                    static_cast<uint32_t>(value));
}

uLong Checksum(std::string_view header, std::string_view payload) {
    const uLong crc = crc32_z(0, reinterpret_cast<const Bytef*>(header.data()), kChecksumAt);
    return crc32_z(crc, reinterpret_cast<const Bytef*>(payload.data()), payload.size());
}

String ReadUpTo(std::istream& in, size_t size) {
    constexpr size_t kStep = size_t{64} << 10;
    String bytes;
    while (bytes.size() < size && in) {
        const size_t before = bytes.size();
        bytes.resize(std::min(size, before + kStep));
        in.read(bytes.data() + before, static_cast<std::streamsize>(bytes.size() - before));
        bytes.resize(before + static_cast<size_t>(in.gcount()));
    }
    return bytes;
}

}  // namespace

String Envelope::Wrap(std::string_view payload) const {
    String bytes(magic);
    bytes.resize(kHeaderSize);
    SetField(bytes, kVersionAt, version);
    SetField(bytes, kLengthAt, payload.size());
    SetField(bytes, kChecksumAt, Checksum(bytes, payload));
    bytes.append(payload);
    return bytes;
}

Envelope::Content Envelope::Unwrap(std::istream& in) const {
    const String header = ReadUpTo(in, kHeaderSize);
    if (header.empty()) {
        throw FormatError(fmt::format("not a stackprinter {}: it is empty or cannot be read", noun));
    }
    if (!magic.starts_with(std::string_view(header).substr(0, magic.size()))) {
        throw FormatError(fmt::format("not a stackprinter {}: wrong magic number", noun));
    }
    if (header.size() < kHeaderSize) {
        throw FormatError(fmt::format("the {} is truncated inside its header", noun));
    }
    const uint32_t found = FieldAt(header, kVersionAt);
    if (found == 0 || found > version) {
        throw FormatError(
            fmt::format("the {} has format version {}, and this stackprinter reads up to version {}", noun,
                        found, version));
    }
    const uint32_t length = FieldAt(header, kLengthAt);
    if (length > maxPayload) {
        throw FormatError(
            fmt::format("the {} claims a length of {} bytes; the limit is {}", noun, length, maxPayload));
    }
    String payload = ReadUpTo(in, length);
    if (payload.size() < length) {
        throw FormatError(fmt::format("the {} is truncated: {} of {} bytes follow its header", noun,
                                      payload.size(), length));
    }
    if (Checksum(header, payload) != FieldAt(header, kChecksumAt)) {
        throw FormatError(fmt::format("the {} is corrupt: its checksum does not match", noun));
    }
    return {found, std::move(payload)};
}

}  // namespace stackprinter::detail
