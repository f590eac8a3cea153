#include "export/labels.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "print/inert_text.h"

namespace stackprinter::detail {

std::string ThreadLabel(const ThreadInfo& thread) {
    return fmt::format("{} ({})", Printable(thread.name), thread.tid);
}

const char* RoleLabel(ThreadRole role) {
    switch (role) {
        case ThreadRole::kSubject:
            return "watched";
        case ThreadRole::kLockOwner:
            return "lock owner";
        case ThreadRole::kBusy:
            return "busy meanwhile";
        case ThreadRole::kBystander:
            break;
    }
    return "bystander";
}

std::string TaskLabel(const ReportData& report) {
    return report.task.empty() ? "[unnamed]" : Printable(report.task);
}

std::string WaitLabel(const Wait& wait) {
    std::vector<std::string> parts;
    if (!wait.syscall.empty()) {
        parts.push_back(Printable(wait.syscall));
    }
    if (!wait.target.empty()) {
        parts.push_back("on " + Printable(wait.target));
    }
    if (!wait.wchan.empty()) {
        parts.push_back("in " + Printable(wait.wchan));
    }
    if (wait.owner != 0) {
        parts.push_back(fmt::format("held by thread {}", wait.owner));
    }
    return fmt::to_string(fmt::join(parts, ", "));
}

std::string CulpritPlace(const Stall& stall) {
    if (stall.path.empty() || stall.path.back().file.empty()) {
        return "";
    }
    return fmt::format("{}:{}", Printable(stall.path.back().file), stall.path.back().line);
}

std::string MillisLabel(uint64_t us) {
    return fmt::format("{}.{:03}", us / 1000, us % 1000);
}

std::string SpreadsheetCell(std::string_view raw) {
    const std::string text = Printable(raw);
    std::string cell = "\"";
    for (size_t at = 0; at < text.size(); ++at) {
        if (at == 0 || text[at - 1] == ';') {
            const size_t first = text.find_first_not_of(" \"", at);
            if (first != std::string::npos &&
                std::string_view("=+-@").find(text[first]) != std::string::npos) {
                cell += '\'';
            }
        }
        cell.append(text[at] == '"' ? 2 : 1, text[at]);
    }
    return cell + '"';
}

std::vector<std::pair<std::string, std::string>> StallFacts(const Timeline& timeline) {
    const ReportData& data = timeline.data;
    const TimelineTotals totals = SumTimeline(timeline);
    std::vector<std::pair<std::string, std::string>> facts;
    const auto add = [&facts](std::string_view heading, std::string_view value) {
        if (!value.empty()) {
            facts.emplace_back(Printable(heading), Printable(value));
        }
    };
    const auto addTime = [&add](std::string_view heading, uint64_t us) {
        add(heading, us > 0 ? MillisLabel(us) + " ms" : "");
    };

    add("Report", fmt::format("{:016x}, {}, {}", data.id, ToString(data.kind), ToString(data.outcome)));
    add("Cause", ToString(MainCause(data)));
    add("Culprit", timeline.stall.CulpritName());
    add("Source", CulpritPlace(timeline.stall));
    add("Process", fmt::format("{} ({})", std::string_view(data.executable), data.pid));
    add("Host", data.host);
    add("Samples", fmt::format("{} taken, {} lost", totals.samples, data.lostSamples));
    addTime("Unsampled", totals.unsampledUs);
    addTime("In partial stacks", totals.partialUs);
    addTime("In guessed stacks", totals.guessedUs);
    addTime("Paused, and left out", RoundToMicros(data.paused));
    add("Order", timeline.merged ? "Samples were merged, so their order in time may be approximate." : "");
    std::set<const Wait*> waits;
    for (const Span& span : timeline.tracks.front().spans) {
        if (span.wait != nullptr && waits.insert(span.wait).second) {
            add("Waited in", WaitLabel(*span.wait));
        }
    }
    add("Deadlock of threads", fmt::to_string(fmt::join(data.deadlock, ", ")));
    for (const auto& [key, value] : data.annotations) {
        add(fmt::format("Annotation {}", std::string_view(key)), value);
    }
    std::vector<std::string> recent;
    for (const RecentTask& task : data.recentTasks) {
        recent.push_back(fmt::format("{} ({} ms)", std::string_view(task.name),
                                     MillisLabel(RoundToMicros(task.duration))));
    }
    add("Tasks before", fmt::to_string(fmt::join(recent, ", ")));
    for (const String& note : data.notes) {
        add("Note", note);
    }
    add("File", timeline.stall.source);
    return facts;
}

}  // namespace stackprinter::detail
