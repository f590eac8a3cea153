#include "commands/report_source.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <set>
#include <sstream>
#include <tuple>

#include "commands/commands.h"
#include "commands/report_stream.h"
#include "print/page.h"
#include "serialize/report_blob.h"

namespace stackprinter::detail {
namespace {

/// Takes about a fifth of the memory of a std::set or std::unordered_set.
class IdSet {
public:
    bool Contains(uint64_t id) const {
        return recent_.contains(id) || std::binary_search(sorted_.begin(), sorted_.end(), id);
    }

    /// False if it was there.
    bool Insert(uint64_t id) {
        if (Contains(id)) {
            return false;
        }
        recent_.insert(id);
        // Merging at a fixed share of the size keeps the time for each id constant.
        if (recent_.size() > sorted_.size() / 32) {
            const auto middle = sorted_.insert(sorted_.end(), recent_.begin(), recent_.end());
            std::inplace_merge(sorted_.begin(), middle, sorted_.end());
            recent_.clear();
        }
        return true;
    }

    size_t Size() const { return sorted_.size() + recent_.size(); }

private:
    std::deque<uint64_t> sorted_;
    std::set<uint64_t> recent_;
};

}  // namespace

ReportSource::ReportSource(const SourceOptions& options, Console& console)
    : options_(options), console_(console), symbolizer_(options.symbolDirs, options.debuginfod) {}

ReportSource::Rank ReportSource::RankOf(const ReportData& report) {
    return {report.outcome == StallOutcome::kRecovered, report.duration};
}

NamedReport ReportSource::Name(const LoadedReport& report) {
    return report.Name(symbolizer_, std::cref(options_.hide), std::cref(options_.own));
}

std::optional<Stall> ReportSource::AdmittedStall(const LoadedReport& report) {
    if (!options_.filter.Admits(report.data)) {
        return std::nullopt;
    }
    const NamedReport named = Name(report);
    Stall stall(named, report.source);
    const bool admitted = options_.filter.AdmitsFingerprint(stall.fingerprint, report.data);
    needs_.Add(named, admitted);
    return admitted ? std::optional(std::move(stall)) : std::nullopt;
}

void ReportSource::Load(Inputs inputs, const decltype(ReportSink::onFrameMap)& onFrameMap) {
    std::mutex mutex;
    std::map<uint64_t, Kept> latest;
    const auto onReport = [&](LoadedReport&& report) {
        const ReportData& data = report.data;
        const bool admitted = Admits(report);
        Kept copy{RankOf(data),
                  data.start,
                  data.id,
                  admitted ? EncodeReport(data) : String(),
                  std::move(report.names),
                  std::move(report.source)};
        // Among equals a blob wins, since it has each sample's time. The name makes the choice repeatable.
        const auto order = [](const Kept& kept) {
            return std::tuple(kept.rank, kept.names.empty(), std::string_view(kept.source));
        };
        const std::lock_guard lock(mutex);
        const auto [entry, added] = latest.try_emplace(copy.id);
        if (added || order(copy) > order(entry->second)) {
            entry->second = std::move(copy);
        }
    };
    ReadReports(inputs, console_, {onReport, onFrameMap});
    for (auto& [id, kept] : latest) {
        if (!kept.blob.empty()) {
            kept_.push_back(std::move(kept));
        }
    }
    std::sort(kept_.begin(), kept_.end(),
              [](const Kept& a, const Kept& b) { return std::tie(a.start, a.id) < std::tie(b.start, b.id); });
    NoteIfNone(latest.size(), kept_.size());
}

void ReportSource::VisitOldestFirst(
    const std::function<void(const NamedReport&, const std::string&)>& visit) {
    for (Kept& kept : kept_) {
        std::istringstream blob{std::string(std::exchange(kept.blob, {}))};
        try {
            const LoadedReport report{DecodeReport(blob), std::move(kept.names)};
            const NamedReport named = Name(report);
            needs_.Add(named, true);
            visit(named, kept.source);
        } catch (const FormatError& error) {
            console_.BadInput(kept.source, error.what());
        }
        console_.Advance(1);
    }
}

bool ReportSource::Admits(const LoadedReport& report) {
    return options_.filter.fingerprints.empty() ? options_.filter.Admits(report.data)
                                                : AdmittedStall(report).has_value();
}

uint64_t ReportSource::Stream(Inputs inputs,
                              const std::function<void(const NamedReport&, const std::string&)>& visit) {
    std::atomic<uint64_t> visited = 0;
    const uint64_t read = StreamReports(inputs, console_, [&](const LoadedReport& report) {
        if (Admits(report)) {
            const NamedReport named = Name(report);
            needs_.Add(named, true);
            visit(named, report.source);
            ++visited;
        }
    });
    NoteIfNone(read, visited);
    return visited;
}

Groups ReportSource::Group(Inputs inputs) {
    std::mutex mutex;
    Groups groups;
    IdSet ended;
    std::map<uint64_t, std::pair<Rank, std::optional<Stall>>> ongoing;
    const auto onReport = [&](LoadedReport&& report) {
        std::optional<Stall> stall = AdmittedStall(report);
        const uint64_t id = report.data.id;
        const Rank rank = RankOf(report.data);
        const std::lock_guard lock(mutex);
        if (report.data.outcome == StallOutcome::kRecovered) {
            ongoing.erase(id);
            if (ended.Insert(id) && stall) {
                groups.Add(*stall);
            }
        } else if (!ended.Contains(id) && (!ongoing.contains(id) || rank > ongoing[id].first)) {
            ongoing[id] = {rank, std::move(stall)};
        }
    };
    ReadReports(inputs, console_, {onReport});
    for (const auto& [id, hang] : ongoing) {
        if (hang.second) {
            groups.Add(*hang.second);
        }
    }
    NoteIfNone(ended.Size() + ongoing.size(), groups.Count());
    return groups;
}

void ReportSource::NoteIfNone(uint64_t read, uint64_t admitted) {
    if (read > 0 && admitted == 0) {
        console_.Note(fmt::format("read {}, and the filters let none through", Counted(read, "report")));
    }
}

int ReportSource::Finish() {
    for (const std::string& warning : needs_.Condense(symbolizer_.Warnings())) {
        console_.Note(warning);
    }
    return console_.SawBadInput() ? kExitBadInput : kExitDone;
}

}  // namespace stackprinter::detail
