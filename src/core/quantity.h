// Numbers with units, as people write them in flags and variables.
//
// The preloaded library reads them too, inside any program. So this needs no C++ runtime, and no strtod,
// which follows the program's locale.
#pragma once

#include <chrono>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

namespace stackprinter::detail {

struct Word {
    std::string_view text;
    int64_t value;
};

constexpr std::optional<int64_t> ParseWord(std::string_view text, std::initializer_list<Word> words) {
    for (const Word& word : words) {
        if (word.text == text) {
            return word.value;
        }
    }
    return std::nullopt;
}

/// A decimal number with no sign, times the one of `units` that follows it, rounded.
constexpr std::optional<int64_t> ParseQuantity(std::string_view text, std::initializer_list<Word> units) {
    constexpr long double kLimit = 6.3e18L;  // 200 years of nanoseconds, which can still be added to a date.
    long double digits = 0;
    long double divisor = 1;
    bool hasDigit = false;
    bool hasPoint = false;
    for (; !text.empty(); text.remove_prefix(1)) {
        if (text.front() >= '0' && text.front() <= '9') {
            digits = digits * 10 + (text.front() - '0');
            divisor *= hasPoint ? 10 : 1;
            hasDigit = true;
        } else if (text.front() == '.' && !hasPoint) {
            hasPoint = true;
        } else {
            break;
        }
    }
    const std::optional<int64_t> unit = ParseWord(text, units);
    if (!hasDigit || !unit) {
        return std::nullopt;
    }
    const long double rounded = digits * static_cast<long double>(*unit) / divisor + 0.5L;
    return rounded < kLimit ? std::optional(static_cast<int64_t>(rounded)) : std::nullopt;
}

/// A number and a unit, such as "150ms" or "1.5s". The units are us, ms, s, m or min, h and d. Only 0
/// needs none.
constexpr std::optional<std::chrono::nanoseconds> ParseTimeSpan(std::string_view text) {
    constexpr int64_t kSecond = 1'000'000'000;
    const std::optional<int64_t> count = text == "0" ? 0
                                                     : ParseQuantity(text, {{"us", 1'000},
                                                                            {"ms", 1'000'000},
                                                                            {"s", kSecond},
                                                                            {"m", 60 * kSecond},
                                                                            {"min", 60 * kSecond},
                                                                            {"h", 3'600 * kSecond},
                                                                            {"d", 86'400 * kSecond}});
    return count ? std::optional(std::chrono::nanoseconds(*count)) : std::nullopt;
}

}  // namespace stackprinter::detail
