#include "serialize/archive.h"

#include <fmt/format.h>

namespace stackprinter::detail {
namespace {

// The densest real payload, a table of unnamed frames, grows about tenfold when loaded.
constexpr size_t kMemoryPerPayloadByte = 32;

[[noreturn]] void ThrowInvalid(const char* what) {
    throw FormatError(fmt::format("invalid content: {}", what));
}

}  // namespace

void RequireValid(bool holds, const char* what) {
    if (!holds) {
        ThrowInvalid(what);
    }
}

void RequireValid(const Module& module) {
    RequireValid(module.buildId.find_first_not_of("0123456789abcdef") == String::npos,
                 "a build id is not hexadecimal");
    RequireValid(module.start <= module.end, "a module ends before it starts");
}

void ByteWriter::Number(uint64_t value) {
    for (; value >= 0x80; value >>= 7) {
        bytes_.push_back(static_cast<char>(value | 0x80));
    }
    bytes_.push_back(static_cast<char>(value));
}

void ByteWriter::Text(std::string_view text) {
    Number(text.size());
    bytes_.append(text);
}

ByteReader::ByteReader(std::string_view bytes)
    : InputArchive(this), bytes_(bytes), budget_(bytes.size() * kMemoryPerPayloadByte) {}

uint64_t ByteReader::Number(uint64_t largest) {
    uint64_t value = 0;
    // Most of the time to read a report is spent here, so the checks make no call.
    for (size_t at = 0; at < bytes_.size(); ++at) {
        const auto byte = static_cast<uint8_t>(bytes_[at]);
        if (7 * at == 63 && byte > 1) {
            ThrowInvalid("a number has more than 64 bits");
        }
        value |= uint64_t{byte & 0x7fU} << (7 * at);
        if (byte < 0x80) {
            if (value > largest) {
                ThrowInvalid("a number is out of range");
            }
            bytes_.remove_prefix(at + 1);
            return value;
        }
    }
    ThrowInvalid("it ends in the middle of a field");
}

size_t ByteReader::Count(size_t bytesInMemory) {
    const uint64_t count = Number(std::numeric_limits<uint64_t>::max());
    RequireValid(count <= bytes_.size() && count * bytesInMemory <= budget_,
                 "a count is larger than the data that follows");
    budget_ -= count * bytesInMemory;
    return count;
}

std::string_view ByteReader::Text() {
    const size_t size = Count(1);
    const std::string_view text = bytes_.substr(0, size);
    bytes_.remove_prefix(size);
    return text;
}

void ByteReader::ExpectEnd() const {
    RequireValid(AtEnd(), "there are bytes after the last field");
}

}  // namespace stackprinter::detail
