#include "preload/settings.h"

#include <cstdlib>

#include "core/quantity.h"

namespace stackprinter::preload {
namespace {

using detail::ParseQuantity;
using detail::ParseWord;

std::optional<int64_t> ParseMicroseconds(std::string_view text) {
    const auto span = detail::ParseTimeSpan(text);
    return span ? std::optional(std::chrono::round<std::chrono::microseconds>(*span).count()) : std::nullopt;
}

struct Syntax {
    const char* expected;
    std::optional<int64_t> (*parse)(std::string_view);
};

constexpr Syntax kDurationSyntax{"a duration such as 150ms, 1.5s or 2m", ParseMicroseconds};
constexpr Syntax kStartUpSyntax{
    "0, or a duration from 2ms to 30d", [](std::string_view text) {
        const std::chrono::microseconds span(ParseMicroseconds(text).value_or(-1));
        const bool good =
            span.count() == 0 || (span >= std::chrono::milliseconds(2) && span <= std::chrono::days(30));
        return good ? std::optional(span.count()) : std::nullopt;
    }};
constexpr Syntax kSizeSyntax{"a size such as 4096, 512K or 10M", [](std::string_view text) {
                                 return ParseQuantity(
                                     text, {{"", 1}, {"K", 1 << 10}, {"M", 1 << 20}, {"G", 1 << 30}});
                             }};
constexpr Syntax kCountSyntax{"a number",
                              [](std::string_view text) { return ParseQuantity(text, {{"", 1}}); }};
constexpr Syntax kSwitchSyntax{"0 or 1",
                               [](std::string_view text) { return ParseWord(text, {{"0", 0}, {"1", 1}}); }};
constexpr Syntax kThreadsSyntax{
    "all or main", [](std::string_view text) { return ParseWord(text, {{"all", 0}, {"main", 1}}); }};
constexpr Syntax kSignallingSyntax{"running, never or interrupt", [](std::string_view text) {
                                       return ParseWord(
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
    settings.startUp = read(kStartUpVariable, kStartUpSyntax).value_or(0);
    settings.mainThreadOnly = read("STACKPRINTER_THREADS", kThreadsSyntax) == 1;
    return settings;
}

}  // namespace stackprinter::preload
