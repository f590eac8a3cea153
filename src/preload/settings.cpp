#include "preload/settings.h"

#include <charconv>
#include <cstdlib>
#include <initializer_list>
#include <string_view>

namespace stackprinter::preload {
namespace {

struct Word {
    std::string_view text;
    int64_t value;
};

std::optional<int64_t> LookUp(std::string_view text, std::initializer_list<Word> words) {
    for (const Word& word : words) {
        if (word.text == text) {
            return word.value;
        }
    }
    return std::nullopt;
}

// A decimal number and one of `units`. strtod would follow the program's locale.
std::optional<int64_t> ParseQuantity(std::string_view text, std::initializer_list<Word> units) {
    uint64_t whole = 0;
    const char* const end = text.data() + text.size();
    auto [next, error] = std::from_chars(text.data(), end, whole);
    auto number = static_cast<double>(whole);
    if (next != end && *next == '.') {
        double weight = 1;
        while (++next != end && *next >= '0' && *next <= '9') {
            weight /= 10;
            number += weight * (*next - '0');
        }
    }
    const auto unit = LookUp({next, end}, units);
    if (error != std::errc() || !unit || number * static_cast<double>(*unit) > 0x1p52) {
        return std::nullopt;
    }
    return static_cast<int64_t>(number * static_cast<double>(*unit) + 0.5);  // NOLINT: never negative.
}

struct Syntax {
    const char* expected;
    std::optional<int64_t> (*parse)(std::string_view);
};

constexpr Syntax kDurationSyntax{"a duration such as 150ms, 1.5s or 2m", [](std::string_view text) {
                                     return ParseQuantity(text, {{"us", 1},
                                                                 {"ms", 1'000},
                                                                 {"s", 1'000'000},
                                                                 {"m", 60'000'000},
                                                                 {"min", 60'000'000},
                                                                 {"h", 3'600'000'000}});
                                 }};
constexpr Syntax kSizeSyntax{
    "a size such as 4096, 512K or 10M", [](std::string_view text) {
        return ParseQuantity(text, {{"", 1}, {"K", 1 << 10}, {"M", 1 << 20}, {"G", 1 << 30}});
    }};
constexpr Syntax kCountSyntax{"a number", [](std::string_view text) {
                                  return ParseQuantity(text, {{"", 1}});
                              }};
constexpr Syntax kSwitchSyntax{"0 or 1", [](std::string_view text) {
                                   return LookUp(text, {{"0", 0}, {"1", 1}});
                               }};
constexpr Syntax kThreadsSyntax{"all or main", [](std::string_view text) {
                                    return LookUp(text, {{"all", 0}, {"main", 1}});
                                }};
constexpr Syntax kSignallingSyntax{"running, never or interrupt", [](std::string_view text) {
                                       return LookUp(
                                           text, {{"running", STACKPRINTER_SIGNAL_RUNNING_ONLY},
                                                  {"never", STACKPRINTER_SIGNAL_NEVER},
                                                  {"interrupt", STACKPRINTER_SIGNAL_INTERRUPT_IF_NEEDED}});
                                   }};

}  // namespace

Settings ReadSettings() {
    Settings settings;
    const auto read = [&settings](const char* variable, const Syntax& syntax) -> std::optional<int64_t> {
        const char* text = getenv(variable);
        if (text == nullptr || *text == '\0') {
            return std::nullopt;
        }
        const auto value = syntax.parse(text);
        if (!value) {
            settings.badVariable = variable;
            settings.expected = syntax.expected;
        }
        return value;
    };
    auto& options = settings.options;
    options[STACKPRINTER_OPTION_JANK_THRESHOLD] = read(kJankVariable, kDurationSyntax);
    options[STACKPRINTER_OPTION_HANG_THRESHOLD] = read(kHangVariable, kDurationSyntax);
    options[STACKPRINTER_OPTION_SAMPLE_INTERVAL] = read("STACKPRINTER_INTERVAL", kDurationSyntax);
    options[STACKPRINTER_OPTION_STARTUP_GRACE] = read("STACKPRINTER_GRACE", kDurationSyntax);
    options[STACKPRINTER_OPTION_ABORT_AFTER] = read("STACKPRINTER_ABORT_AFTER", kDurationSyntax);
    options[STACKPRINTER_OPTION_MAX_DIR_BYTES] = read("STACKPRINTER_MAX_DIR_BYTES", kSizeSyntax);
    options[STACKPRINTER_OPTION_MAX_BYTES_PER_DAY] = read("STACKPRINTER_MAX_BYTES_PER_DAY", kSizeSyntax);
    options[STACKPRINTER_OPTION_MAX_JANKS_PER_MINUTE] =
        read("STACKPRINTER_MAX_JANKS_PER_MINUTE", kCountSyntax);
    options[STACKPRINTER_OPTION_FEED_SYSTEMD_WATCHDOG] = read("STACKPRINTER_SYSTEMD", kSwitchSyntax);
    options[STACKPRINTER_OPTION_SIGNALLING] = read("STACKPRINTER_SIGNALLING", kSignallingSyntax);
    settings.mainThreadOnly = read("STACKPRINTER_THREADS", kThreadsSyntax) == 1;
    return settings;
}

}  // namespace stackprinter::preload
