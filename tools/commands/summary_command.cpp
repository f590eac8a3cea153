#include <fmt/format.h>

#include <iostream>

#include "commands/commands.h"
#include "commands/group_text.h"
#include "commands/report_commands.h"
#include "export/labels.h"
#include "print/time_text.h"

namespace stackprinter::detail {
namespace {

void PrintSummaryText(const Groups& groups, bool color) {
    const std::vector<const Group*> ranked = groups.Ranked();
    Page page(color);
    page.Line(ranked.empty() ? "0 stalls"
                             : fmt::format("{} in {}, {} in all", Counted(groups.Count(), "stall"),
                                           Counted(ranked.size(), "group"), RoundTime(groups.Total())),
              Style::kStrong);
    constexpr const char* kRow = "{:>4} {:>11} {:>5} {:>6} {:>11} {:>11}  {:<8}";
    if (!ranked.empty()) {
        page.Heading(fmt::format(kRow, "rank", "total", "share", "count", "median", "p95", "cause") +
                     " culprit");
    }
    for (size_t index = 0; index < ranked.size(); ++index) {
        const Group& group = *ranked[index];
        if (index > 0) {
            page.Line();
        }
        page.Add(fmt::format(kRow, index + 1, RoundTime(group.total), Percent(group.total, groups.Total()),
                             group.count, RoundTime(group.Median()), RoundTime(group.P95()),
                             ToString(group.Activity())));
        WriteGroupText(page.Add(" "), group);
    }
    std::cout << page.Take();
}

void PrintSummaryJson(const Groups& groups) {
    for (const Group* group : groups.Ranked()) {
        JsonWriter json;
        json.Open('{').Key("fingerprint").Text(group->example.fingerprint);
        WriteGroupFigures(json, *group);
        WriteGroupJson(json, *group);
        std::cout << json.Close('}').Take() << '\n';
    }
}

void PrintSummaryCsv(const Groups& groups) {
    std::cout << "fingerprint,count,total_ms,median_ms,p95_ms,max_ms,hangs,cause,culprit,file,line,path,task,"
                 "example\r\n";
    for (const Group* group : groups.Ranked()) {
        const Stall& stall = group->example;
        const Stall::Step place = stall.path.empty() ? Stall::Step() : stall.path.back();
        std::cout << fmt::format("{},{},{},{},{},{},{},{},{},{},{},{},{},{}\r\n", stall.fingerprint,
                                 group->count, ExactMillis(group->total), ExactMillis(group->Median()),
                                 ExactMillis(group->P95()), ExactMillis(stall.duration), group->hangs,
                                 ToString(group->Cause()), SpreadsheetCell(stall.CulpritName()),
                                 SpreadsheetCell(place.file),
                                 place.line != 0 ? std::to_string(place.line) : "",
                                 SpreadsheetCell(CulpritPathText(stall, stall.path.size())),
                                 SpreadsheetCell(stall.task), SpreadsheetCell(stall.source));
    }
}

}  // namespace

int RunSummary(const ReportOptions& options, Console& console) {
    ReportSource source(options.source, console);
    const Groups groups = source.Group(options.inputs);
    if (options.format == "json") {
        PrintSummaryJson(groups);
    } else if (options.format == "csv") {
        PrintSummaryCsv(groups);
    } else {
        PrintSummaryText(groups, options.color);
    }

    // What could not be read can only add to the total, so being over budget is the surer news.
    int status = source.Finish();
    if (options.timeBudget && groups.Total() > *options.timeBudget) {
        console.Note(fmt::format("over budget: stalled for {}, and --budget is {}", RoundTime(groups.Total()),
                                 RoundTime(*options.timeBudget)));
        status = kExitOverBudget;
    }
    if (options.countBudget && groups.Count() > *options.countBudget) {
        console.Note(fmt::format("over budget: {}, and --budget-count is {}",
                                 Counted(groups.Count(), "stall"), *options.countBudget));
        status = kExitOverBudget;
    }
    return status;
}

}  // namespace stackprinter::detail
