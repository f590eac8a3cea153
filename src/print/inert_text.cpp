#include "print/inert_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/locale/utf.hpp>

namespace stackprinter::detail {
namespace {

bool IsInert(uint32_t point) {
    const bool control = point < 0x20 || (point >= 0x7f && point < 0xa0);
    const bool layout = (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
    return !control && !layout && boost::locale::utf::is_valid_codepoint(point);
}

}  // namespace

std::string Printable(std::string_view text) {
    if (std::ranges::all_of(text, [](char letter) { return letter >= ' ' && letter <= '~'; })) {
        return std::string(text);  // As nearly all is, and it need not be decoded.
    }
    std::string result;
    result.reserve(text.size());
    for (const char* at = text.begin(); at != text.end();) {
        const char* next = at;
        if (IsInert(boost::locale::utf::utf_traits<char>::decode(next, text.end()))) {
            result.append(at, next);
            at = next;
        } else {
            result += fmt::format("\\x{:02x}", static_cast<uint8_t>(*at++));
        }
    }
    return result;
}

std::string JsonEscaped(std::string_view text) {
    std::string result;
    result.reserve(text.size());
    for (const char* at = text.begin(); at != text.end();) {
        const char* next = at;
        const uint32_t point = boost::locale::utf::utf_traits<char>::decode(next, text.end());
        if (!boost::locale::utf::is_valid_codepoint(point)) {
            result += "\\ufffd";
            next = at + 1;
        } else if (IsInert(point)) {
            result.append(point == '"' || point == '\\' ? 1 : 0, '\\').append(at, next);
        } else {
            result += fmt::format("\\u{:04x}", point);
        }
        at = next;
    }
    return result;
}

}  // namespace stackprinter::detail
