// The head of a report: what stalled, for how long, why and where.
#include "print/report_text.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/culprit.h"
#include "analysis/function_names.h"
#include "print/report_page.h"
#include "print/time_text.h"

namespace stackprinter::detail {
namespace {

/// The headline's path has to fit a line. The whole of it follows further down.
constexpr size_t kHeadlinePathLength = 6;
/// A task that reads many files has a wait for each.
constexpr size_t kRowsInList = 8;
/// Less would print as 0.0 ms.
constexpr Nanos kLeastShownTime = std::chrono::microseconds(50);

using Share = std::pair<Nanos, uint32_t>;

/// The time of each value that `keyOf` gives for a sample, longest first.
template <class KeyOf>
std::vector<Share> Shares(std::span<const Sample* const> samples, KeyOf keyOf) {
    std::map<uint32_t, Nanos> times;
    for (const Sample* sample : samples) {
        if (const std::optional<uint32_t> key = keyOf(*sample)) {
            times[*key] += sample->weight;
        }
    }
    std::vector<Share> shares;
    shares.reserve(times.size());
    for (const auto& [key, time] : times) {
        shares.emplace_back(time, key);
    }
    std::sort(shares.rbegin(), shares.rend());
    return shares;
}

std::vector<Share> CauseShares(std::span<const Sample* const> samples) {
    return Shares(samples, [](const Sample& sample) {
        return sample.weight > Nanos(0) ? std::optional(static_cast<uint32_t>(sample.state)) : std::nullopt;
    });
}

std::vector<Share> WaitShares(std::span<const Sample* const> samples, StallCause cause) {
    return Shares(samples, [cause](const Sample& sample) {
        return sample.state == cause ? sample.wait : std::nullopt;
    });
}

const char* CauseMeaning(StallCause cause) {
    constexpr std::array kMeanings{"on a CPU",
                                   "waiting for a lock, a condition or a thread",
                                   "waiting for I/O",
                                   "waiting for time to pass",
                                   "ready to run, but given no CPU",
                                   "another kind of wait, or not observed"};
    return kMeanings.at(static_cast<size_t>(cause));
}

}  // namespace

ReportPage::ReportPage(const NamedReport& report, const TextOptions& options)
    : report_(report),
      data_(report.data),
      allFrames_(options.allFrames),
      view_(options.allFrames ? TreeView::kEverything : TreeView::kWithoutGlue),
      samples_(SplitByThread(report.data)),
      page_(options.color) {
    for (const ThreadInfo& thread : data_.threads) {
        threads_[thread.tid] = &thread;
    }
}

std::string ReportPage::Write() {
    const Samples samples = samples_.at(data_.Stalled().tid);
    const FunctionTree tree(report_, samples, view_);
    WriteHeadline(tree);
    WriteWaitChain();
    page_.Heading("Time by cause");
    WriteCauses(samples);
    if (data_.paused > Nanos(0)) {
        page_.Line(fmt::format("{:>12}        paused as well (stopped, frozen or in a debugger); not counted",
                               Millis(data_.paused)));
    }
    WriteTasks(samples);
    page_.Heading(fmt::format("Call tree ({})", Counted(SampleCount(data_), "sample")));
    WriteTree(tree, samples);
    if (const uint32_t leaf = tree.HeaviestLeaf(); leaf != 0) {
        const Nanos time = tree.nodes[leaf].total;
        page_.Heading(fmt::format("Heaviest path, innermost first: {} ({})", Millis(time),
                                  Percent(time, data_.duration)));
        WriteStack(tree, leaf);
    }
    WriteSampledThreads();
    WriteBystanders();
    WriteCounters();
    WriteLoad();
    WriteContext();
    WriteNotes();
    return page_.Take();
}

void ReportPage::WriteHeadline(const FunctionTree& tree) {
    const std::string thread = ThreadName(data_.Stalled().tid);
    const std::string duration = RoundTime(data_.duration);
    const std::string_view task = data_.task;
    if (data_.kind == StallKind::kSession) {
        page_.Line(fmt::format("session: \"{}\" sampled thread {} for {}", task, thread, duration),
                   Style::kStrong);
    } else {
        const bool ongoing = data_.outcome == StallOutcome::kOngoing;
        const char* ending = data_.kind == StallKind::kHang ? ", then recovered" : "";
        page_.Add(ToString(data_.kind), Style::kAlarm);
        const std::string what =
            data_.backlogTasks > 1
                ? fmt::format("a backlog of {} tasks, the longest \"{}\",", data_.backlogTasks, task)
                : fmt::format("task \"{}\"", task);
        page_.Add(fmt::format(": {} {}stalled thread {} for {}{}", what, ongoing ? "has " : "", thread,
                              duration, ongoing ? " so far, and is ongoing" : ending),
                  Style::kStrong);
        page_.Line(data_.threshold > Nanos(0) ? fmt::format(" (threshold {})", RoundTime(data_.threshold))
                                              : "");
    }
    page_.Add("  why:    ").Line(Why(), data_.deadlock.empty() ? Style::kPlain : Style::kAlarm);

    const Culprit culprit = FindCulprit(report_);
    page_.Add("  where:  ");
    if (culprit.path.empty()) {
        page_.Line(data_.Stalled().tid == 0
                       ? "unknown: the thread has never answered, so it could not be sampled"
                       : "unknown: no stack was sampled");
    } else {
        const NamedFrame* frame = culprit.path.back();
        page_.Add(ShortName(report_.FunctionOf(*frame).label), Style::kStrong);
        page_.Add(frame->file.empty() ? "" : " at " + PlaceOf(frame, false));
        const auto host = std::find_if(culprit.path.rbegin(), culprit.path.rend(),
                                       [](const NamedFrame* step) { return !step->inlined; });
        if (frame->inlined && host != culprit.path.rend()) {
            page_.Add(", inlined in " + BriefName(report_.FunctionOf(**host).label));
        }
        page_.Line(fmt::format(", {} ({})", RoundTime(culprit.time), Percent(culprit.time, data_.duration)));
        page_.Add("  path:   ").Line(BriefPath(tree));
    }
    WriteOwnerLine();
    WritePostingLines();
    page_.Line(fmt::format("  when:   {}, in {} (pid {}) on {}", IsoTime(data_.start),
                           std::string_view(data_.executable), data_.pid, std::string_view(data_.host)));
    page_.Line(fmt::format("  report: {:016x}, fingerprint {}", data_.id, culprit.fingerprint));
}

std::string ReportPage::Why() const {
    const Samples samples = samples_.at(data_.Stalled().tid);
    const StallCause cause = MainCause(data_);
    const std::vector<Share> waits = WaitShares(samples, cause);
    std::string detail = CauseMeaning(cause);
    if (!waits.empty()) {
        const Wait& wait = data_.waits[waits.front().second];
        if (wait.owner != 0 || !wait.target.empty()) {
            detail = WaitText(wait);
        } else {
            AddToList(detail, wait.syscall, ", in ");
        }
    }
    std::string why = data_.deadlock.empty()
                          ? ""
                          : fmt::format("deadlock of {}; ", Counted(data_.deadlock.size(), "thread"));
    why += fmt::format("{} {}: {}", ToString(cause),
                       Percent(TimeByCause(data_)[static_cast<size_t>(cause)], data_.duration), detail);
    for (const auto& [time, other] : CauseShares(samples)) {
        if (static_cast<StallCause>(other) != cause && time >= data_.duration / 10) {
            why += fmt::format("; {} {}", ToString(static_cast<StallCause>(other)),
                               Percent(time, data_.duration));
        }
    }
    return why;
}

/// The fix for a lock wait is usually in the thread that held the lock.
void ReportPage::WriteOwnerLine() {
    const Samples own = samples_.at(data_.Stalled().tid);
    const std::vector<Share> waits = WaitShares(own, MainCause(data_));
    const auto owner = samples_.find(waits.empty() ? 0 : data_.waits[waits.front().second].owner);
    if (owner == samples_.end() || owner->first == data_.Stalled().tid) {
        return;
    }
    const std::vector<Share> causes = CauseShares(owner->second);
    const FunctionTree tree(report_, owner->second, view_);
    if (tree.nodes.size() > 1) {
        const auto cause =
            causes.empty() ? owner->second.back()->state : static_cast<StallCause>(causes.front().second);
        page_.Line(fmt::format("  owner:  {} <{}>", BriefPath(tree), ToString(cause)));
    }
}

/// The end of the heaviest path. Of each run of runtime frames it keeps the one that the program called.
std::string ReportPage::BriefPath(const FunctionTree& tree) const {
    std::vector<std::string> names;
    bool inRuntime = false;
    for (const uint32_t index : tree.PathTo(tree.HeaviestLeaf())) {
        const FunctionTree::Node& node = tree.nodes[index];
        if (node.frame == nullptr) {
            names.push_back(fmt::format("[{}]", ToString(node.end)));
            continue;
        }
        const NamedFunction& function = report_.FunctionOf(*node.frame);
        std::string name = BriefName(function.label);
        if (!(std::exchange(inRuntime, function.runtime) && function.runtime) &&
            (names.empty() || names.back() != name)) {
            names.push_back(std::move(name));
        }
    }
    std::string path = names.size() > kHeadlinePathLength ? "..." : "";
    for (const std::string& name : std::span(names).last(std::min(names.size(), kHeadlinePathLength))) {
        AddToList(path, name, " > ");
    }
    return path;
}

void ReportPage::StartRow(Nanos time) {
    page_.Add(fmt::format("{:>12} {:>5}  ", Millis(time), Percent(time, data_.duration)));
}

void ReportPage::WriteCauses(Samples samples) {
    for (const auto& [time, key] : CauseShares(samples)) {
        if (time < kLeastShownTime) {
            break;
        }
        const auto cause = static_cast<StallCause>(key);
        StartRow(time);
        page_.Line(ToString(cause));
        const std::vector<Share> waits = WaitShares(samples, cause);
        for (size_t row = 0; row < waits.size(); ++row) {
            if (row == kRowsInList && !allFrames_) {
                page_.Line(fmt::format("{:22}and {}", "", Counted(waits.size() - row, "shorter wait")));
                break;
            }
            const Wait& wait = data_.waits[waits[row].second];
            StartRow(waits[row].first);
            page_.Add("  ").Add(WaitText(wait));
            page_.Line(wait.wchan.empty() ? "" : "  wchan " + wait.wchan, Style::kFaint);
        }
    }
}

void ReportPage::WriteTasks(Samples samples) {
    const std::vector<Share> tasks = Shares(samples, [](const Sample& sample) { return sample.task; });
    if (tasks.empty() || (tasks.size() == 1 && data_.taskNames[tasks.front().second] == data_.task)) {
        return;
    }
    page_.Heading("Time by innermost task");
    for (size_t row = 0; row < tasks.size(); ++row) {
        if (row == kRowsInList && !allFrames_) {
            page_.Line(fmt::format("{:20}and {}", "", Counted(tasks.size() - row, "shorter task")));
            break;
        }
        StartRow(tasks[row].first);
        page_.Line(data_.taskNames[tasks[row].second]);
    }
}

std::string ReportText(const NamedReport& report, const TextOptions& options) {
    return ReportPage(report, options).Write();
}

}  // namespace stackprinter::detail
