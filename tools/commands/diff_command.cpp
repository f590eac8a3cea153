#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iostream>

#include "commands/group_text.h"
#include "commands/report_commands.h"
#include "print/time_text.h"

namespace stackprinter::detail {
namespace {

/// In the order shown: bad news first.
enum class Trend : uint8_t { kNew, kWorse, kBetter, kGone, kSame };
constexpr std::array kTrendNames{"new", "worse", "better", "gone", "same"};
constexpr std::array kTrendStyles{Style::kAlarm, Style::kAlarm, Style::kGood, Style::kGood, Style::kPlain};

/// A group in one release.
struct Side {
    Side(const Group* found, double divisor)
        : group(found),
          rate(found != nullptr ? static_cast<double>(found->total.count()) / 1e6 / divisor : 0) {}

    const Group* group;  ///< Null if that release does not have it.
    double rate;         ///< Stalled milliseconds for each unit of use.
};

struct Change {
    Side before;
    Side after;
    Trend trend = Trend::kSame;

    const Group& Shown() const { return after.group != nullptr ? *after.group : *before.group; }
    size_t TrendIndex() const { return static_cast<size_t>(trend); }
};

Trend TrendOf(const Side& before, const Side& after, double tolerancePercent) {
    if (before.group == nullptr || after.group == nullptr) {
        return before.group == nullptr ? Trend::kNew : Trend::kGone;
    }
    if (std::abs(after.rate - before.rate) <= before.rate * tolerancePercent / 100) {
        return Trend::kSame;
    }
    return after.rate > before.rate ? Trend::kWorse : Trend::kBetter;
}

std::vector<Change> Compare(const Groups& before, const Groups& after, const ReportOptions& options) {
    std::vector<Change> changes;
    for (const Group* group : after.Ranked()) {
        changes.push_back(
            {{before.Find(group->example.fingerprint), options.oldDivisor}, {group, options.newDivisor}});
    }
    for (const Group* group : before.Ranked()) {
        if (after.Find(group->example.fingerprint) == nullptr) {
            changes.push_back({{group, options.oldDivisor}, {nullptr, options.newDivisor}});
        }
    }
    for (Change& change : changes) {
        change.trend = TrendOf(change.before, change.after, options.tolerancePercent);
    }
    const auto order = [](const Change& change) {
        return std::pair(change.trend, -std::abs(change.after.rate - change.before.rate));
    };
    std::stable_sort(changes.begin(), changes.end(),
                     [&order](const Change& a, const Change& b) { return order(a) < order(b); });
    return changes;
}

/// A large divisor makes rates small, and they must not all print as 0.0.
std::string RateText(double rate) {
    return rate >= 1 || rate == 0 ? fmt::format("{:.1f} ms", rate) : fmt::format("{:.2g} ms", rate);
}

std::string SideText(const Side& side) {
    return side.group == nullptr ? "-" : fmt::format("{} ({})", RateText(side.rate), side.group->count);
}

std::string TotalText(const Groups& groups, double divisor) {
    const std::string total =
        fmt::format("{}, {}", Counted(groups.Count(), "stall"), RoundTime(groups.Total()));
    const double rate = static_cast<double>(groups.Total().count()) / 1e6 / divisor;
    return divisor == 1 ? total : fmt::format("{}; divided by {}, {}", total, divisor, RateText(rate));
}

void PrintDiffText(const std::vector<Change>& changes, Page& page) {
    constexpr const char* kRow = " {:>20} {:>20} {:>7}  {:<8} ";
    if (!changes.empty()) {
        page.Heading("status" + fmt::format(kRow, "before (stalls)", "after (stalls)", "change", "cause") +
                     "culprit");
    }
    for (const Change& change : changes) {
        if (&change != &changes.front()) {
            page.Line();
        }
        const bool comparable = change.before.rate > 0 && change.after.group != nullptr;
        page.Add(fmt::format("{:<6}", kTrendNames.at(change.TrendIndex())),
                 kTrendStyles.at(change.TrendIndex()));
        page.Add(fmt::format(
            kRow, SideText(change.before), SideText(change.after),
            comparable ? fmt::format("{:+.0f}%", (change.after.rate / change.before.rate - 1) * 100) : "",
            ToString(change.Shown().Cause())));
        WriteGroupText(page, change.Shown());
    }
    std::cout << page.Take();
}

void PrintDiffJson(const std::vector<Change>& changes) {
    for (const Change& change : changes) {
        JsonWriter json;
        json.Open('{').Key("fingerprint").Text(change.Shown().example.fingerprint);
        json.Key("status").Text(kTrendNames.at(change.TrendIndex()));
        for (const auto& [key, side] :
             {std::pair("before", change.before), std::pair("after", change.after)}) {
            if (side.group == nullptr) {
                json.Key(key).Null();
                continue;
            }
            WriteGroupFigures(json.Key(key).Open('{'), *side.group);
            json.Key("rate_ms").Raw(fmt::format("{}", side.rate)).Close('}');
        }
        WriteGroupJson(json, change.Shown());
        std::cout << json.Close('}').Take() << '\n';
    }
}

}  // namespace

int RunDiff(const ReportOptions& options, Console& console) {
    ReportSource source(options.source, console);
    const Groups before = source.Group(std::span(options.inputs).first(1));
    const Groups after = source.Group(std::span(options.inputs).last(1));
    const std::vector<Change> changes = Compare(before, after, options);
    if (options.format == "json") {
        PrintDiffJson(changes);
    } else {
        Page page(options.color);
        page.Line("before: " + TotalText(before, options.oldDivisor));
        page.Line("after:  " + TotalText(after, options.newDivisor));
        PrintDiffText(changes, page);
    }
    std::cout.flush();
    if (std::any_of(changes.begin(), changes.end(), [](const Change& change) {
            return (change.trend == Trend::kNew || change.trend == Trend::kGone) &&
                   !change.Shown().example.named;
        })) {
        console.Note(
            "some groups have functions with no names, and those match only within one build; "
            "pass --symbols for both releases");
    }
    return source.Finish();
}

}  // namespace stackprinter::detail
