#include "commands/group_text.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/function_names.h"
#include "print/time_text.h"

namespace stackprinter::detail {

/// Enough to tell a culprit's callers apart, and short enough for a line.
constexpr size_t kShownPathLength = 8;
/// Less than one part in this many goes unsaid.
constexpr int kSlightStarvation = 10;

std::string CulpritPathText(const Stall& stall, size_t limit) {
    std::string text = stall.path.size() > limit ? "..." : "";
    for (const Stall::Step& step : std::span(stall.path).last(std::min(limit, stall.path.size()))) {
        AddToList(text, BriefName(step.function), " > ");
    }
    return text;
}

void WriteGroupText(Page& page, const Group& group) {
    const Stall& stall = group.example;
    page.Add(ShortName(stall.CulpritName()), Style::kStrong);
    if (!stall.path.empty() && !stall.path.back().file.empty()) {
        page.Add(fmt::format(" at {}:{}", BaseName(stall.path.back().file), stall.path.back().line));
    }
    page.Line(stall.call.empty() ? "" : ", calling " + BriefName(stall.call));
    if (!stall.path.empty()) {
        page.Add("      ").Line(CulpritPathText(stall, kShownPathLength));
    }
    if (group.Starved() > group.total / kSlightStarvation) {
        page.Line(fmt::format("      starved {}: waiting for a CPU stretched {} to {}",
                              Percent(group.Starved(), group.total), RoundTime(group.total - group.Starved()),
                              RoundTime(group.total)));
    }
    page.Line(
        fmt::format("      fingerprint {}{}; longest in task \"{}\": {}", stall.fingerprint,
                    group.hangs > 0 ? "; " + Counted(group.hangs, "hang") : "", stall.task, stall.source),
        Style::kFaint);
}

void WriteGroupJson(JsonWriter& json, const Group& group) {
    const Stall& stall = group.example;
    json.Key("cause").Text(ToString(group.Cause())).Key("culprit");
    stall.path.empty() ? json.Null() : json.Text(stall.CulpritName());
    json.Key("culprit_call").TextOrNull(stall.call).Key("activity").Text(ToString(group.Activity()));
    json.Key("starved_ms").Millis(group.Starved());
    json.Key("task").Text(stall.task).Key("example").Text(stall.source);
    json.Key("example_id").Text(fmt::format("{:016x}", stall.id)).Key("path").Open('[');
    for (auto step = stall.path.rbegin(); step != stall.path.rend(); ++step) {
        json.Open('{').Key("function").Text(step->function).Key("module").TextOrNull(step->module);
        json.Key("file").TextOrNull(step->file).Key("line").CountOrNull(step->line).Close('}');
    }
    json.Close(']');
}

void WriteGroupFigures(JsonWriter& json, const Group& group) {
    json.Key("count").Count(group.count).Key("total_ms").Millis(group.total);
    json.Key("median_ms").Millis(group.Median()).Key("p95_ms").Millis(group.P95());
    json.Key("max_ms").Millis(group.example.duration).Key("hangs").Count(group.hangs);
}

}  // namespace stackprinter::detail
