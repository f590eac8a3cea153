#include "grouping/groups.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "analysis/culprit.h"

namespace stackprinter::detail {
namespace {

/// Each bucket is 0.55% wider than the last, so durations from 10 ms to 10 s fill at most 1,300.
constexpr double kBucketsPerDoubling = 128;

/// A report may claim ten years, and thirty of those would overflow.
void AddSaturating(Nanos& sum, Nanos time) {
    sum += std::min(time, Nanos::max() - sum);
}

}  // namespace

Stall::Stall(const NamedReport& report, std::string_view sourceName)
    : id(report.data.id),
      task(report.data.task),
      source(sourceName),
      kind(report.data.kind),
      duration(report.data.duration),
      timeByCause(TimeByCause(report.data)) {
    Culprit culprit = FindCulprit(report);
    fingerprint = std::move(culprit.fingerprint);
    call = culprit.call != nullptr ? report.FunctionOf(*culprit.call).label : "";
    for (const Sample& sample : report.data.samples) {
        if (sample.tid == report.data.Stalled().tid && ShowsActivity(sample)) {
            timeByActivity[static_cast<size_t>(sample.state)] += sample.weight;
        }
    }
    for (const NamedFrame* frame : culprit.path) {
        const NamedFunction& function = report.FunctionOf(*frame);
        const std::string_view module =
            function.module != nullptr ? function.module->path : std::string_view();
        named = named && !function.name.empty();
        path.push_back({function.label, std::string(module), frame->file, frame->line});
    }
}

std::string_view Stall::CulpritName() const {
    return path.empty() ? std::string_view("[unsampled]") : path.back().function;
}

void DurationHistogram::Add(Nanos duration) {
    Bucket& bucket = buckets_[static_cast<int>(std::log2(static_cast<double>(duration.count()) + 1) *
                                               kBucketsPerDoubling)];
    ++bucket.count;
    bucket.shortest = std::min(bucket.shortest, duration);
    bucket.longest = std::max(bucket.longest, duration);
}

Nanos DurationHistogram::AtRank(uint64_t rank) const {
    for (const auto& [key, bucket] : buckets_) {
        if (rank < bucket.count) {
            const auto steps = static_cast<int64_t>(std::max<uint64_t>(bucket.count - 1, 1));
            return bucket.shortest + (bucket.longest - bucket.shortest) / steps * static_cast<int64_t>(rank);
        }
        rank -= bucket.count;
    }
    return {};
}

Nanos Group::Median() const {
    return (durations.AtRank((count - 1) / 2) + durations.AtRank(count / 2)) / 2;
}

Nanos Group::P95() const {
    return durations.AtRank((count * 95 + 99) / 100 - 1);
}

StallCause Group::Cause() const {
    const auto* longest = std::max_element(timeByCause.begin(), timeByCause.end());
    return *longest == Nanos(0) ? StallCause::kOther : static_cast<StallCause>(longest - timeByCause.begin());
}

StallCause Group::Activity() const {
    const auto* longest = std::max_element(timeByActivity.begin(), timeByActivity.end());
    const bool hidden = Cause() == StallCause::kStarved && *longest > Nanos(0);
    return hidden ? static_cast<StallCause>(longest - timeByActivity.begin()) : Cause();
}

void Groups::Add(const Stall& stall) {
    Group& group = groups_[stall.fingerprint];
    const Stall& example = group.example;
    if (group.count++ == 0 || std::tie(stall.duration, example.source, example.id) >
                                  std::tie(example.duration, stall.source, stall.id)) {
        group.example = stall;
    }
    group.hangs += stall.kind == StallKind::kHang ? 1 : 0;
    group.durations.Add(stall.duration);
    AddSaturating(group.total, stall.duration);
    for (size_t cause = 0; cause < kCauseCount; ++cause) {
        AddSaturating(group.timeByCause[cause], stall.timeByCause[cause]);
        AddSaturating(group.timeByActivity[cause], stall.timeByActivity[cause]);
    }
    ++count_;
    AddSaturating(total_, stall.duration);
}

std::vector<const Group*> Groups::Ranked() const {
    std::vector<const Group*> ranked;
    ranked.reserve(groups_.size());
    for (const auto& [fingerprint, group] : groups_) {
        ranked.push_back(&group);
    }
    std::stable_sort(ranked.begin(), ranked.end(),
                     [](const Group* a, const Group* b) { return a->total > b->total; });
    return ranked;
}

const Group* Groups::Find(const std::string& fingerprint) const {
    const auto found = groups_.find(fingerprint);
    return found == groups_.end() ? nullptr : &found->second;
}

}  // namespace stackprinter::detail
