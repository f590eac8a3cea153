#include "reading/values.h"

#include "core/text.h"

namespace stackprinter::detail {
namespace {

using namespace std::chrono_literals;

/// Nanos overflow after 292 years, which counted from the epoch is in 2262.
constexpr unsigned kLastYear = 2261;

bool TakeLetter(std::string_view& text, std::string_view choices) {
    const bool found = !text.empty() && choices.find(text.front()) != std::string_view::npos;
    text.remove_prefix(found ? 1 : 0);
    return found;
}

bool TakeDigits(std::string_view& text, size_t digits, unsigned largest, unsigned& value) {
    const auto number = ParseNumber<unsigned>(text.substr(0, digits));
    if (text.size() < digits || !number || *number > largest) {
        return false;
    }
    text.remove_prefix(digits);
    value = *number;
    return true;
}

/// "09:00", "09:00:05" or "09:00:05.25".
std::optional<Nanos> TakeTimeOfDay(std::string_view& text) {
    unsigned hour = 0;
    unsigned minute = 0;
    unsigned second = 0;
    if (!TakeDigits(text, 2, 23, hour) || !TakeLetter(text, ":") || !TakeDigits(text, 2, 59, minute) ||
        (TakeLetter(text, ":") && !TakeDigits(text, 2, 60, second))) {
        return std::nullopt;
    }
    Nanos time = std::chrono::seconds((hour * 60 + minute) * 60 + second);
    if (TakeLetter(text, ".")) {
        unsigned digit = 0;
        for (Nanos unit = 100ms; TakeDigits(text, 1, 9, digit); unit /= 10) {
            time += digit * unit;
        }
    }
    return time;
}

}  // namespace

std::optional<Nanos> ParseIsoTime(std::string_view text) {
    unsigned year = 0;
    unsigned month = 0;
    unsigned day = 0;
    if (!TakeDigits(text, 4, kLastYear, year) || year < 1970 || !TakeLetter(text, "-") ||
        !TakeDigits(text, 2, 12, month) || !TakeLetter(text, "-") || !TakeDigits(text, 2, 31, day)) {
        return std::nullopt;
    }
    const auto date =
        std::chrono::year(static_cast<int>(year)) / std::chrono::month(month) / std::chrono::day(day);
    const std::optional<Nanos> time = TakeLetter(text, "T ") ? TakeTimeOfDay(text) : 0ns;
    const int sign = text.starts_with('-') ? -1 : 1;
    const std::optional<Nanos> zone =
        !TakeLetter(text, "Z") && TakeLetter(text, "+-") ? TakeTimeOfDay(text) : 0ns;
    if (!date.ok() || !time || !zone || !text.empty()) {
        return std::nullopt;
    }
    return std::chrono::sys_days(date).time_since_epoch() + *time - sign * *zone;
}

}  // namespace stackprinter::detail
