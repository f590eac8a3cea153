// Stalls grouped by fingerprint, in memory that grows with the groups and not with the stalls.
#pragma once

#include <array>
#include <boost/container/flat_map.hpp>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/named_report.h"

namespace stackprinter::detail {

/// What grouping needs of one report. It owns its texts, which are raw.
struct Stall {
    Stall() = default;
    Stall(const NamedReport& report, std::string_view sourceName);

    struct Step {
        std::string function;  ///< NamedFunction::label.
        std::string module;
        std::string file;
        uint32_t line = 0;
    };

    /// The label of the function to blame, or "[unsampled]".
    std::string_view CulpritName() const;

    uint64_t id = 0;
    std::string fingerprint;
    std::vector<Step> path;  ///< The culprit path, outermost first. Empty if there is no stack.
    bool named = true;       ///< Every step has a name, so the fingerprint holds across rebuilds.
    std::string task;
    std::string source;
    StallKind kind = StallKind::kJank;
    Nanos duration{};
    std::array<Nanos, kCauseCount> timeByCause{};
    std::array<Nanos, kCauseCount> timeByActivity{};  ///< Of the samples that ShowsActivity accepts.
    std::string call;  ///< The label of the library function that the culprit called; empty if none.
};

/// Quantiles to within 1%, and exact while durations are further apart than that.
class DurationHistogram {
public:
    void Add(Nanos duration);
    /// The duration that has `rank` shorter ones before it.
    Nanos AtRank(uint64_t rank) const;

private:
    struct Bucket {
        uint64_t count = 0;
        Nanos shortest = Nanos::max();
        Nanos longest{};
    };
    boost::container::flat_map<int, Bucket> buckets_;
};

struct Group {
    Nanos Median() const;
    /// By nearest rank.
    Nanos P95() const;
    /// Where most of the group's time went.
    StallCause Cause() const;
    /// The same, unless that is starvation: then what its threads did when they had a CPU.
    StallCause Activity() const;
    Nanos Starved() const { return timeByCause[static_cast<size_t>(StallCause::kStarved)]; }

    Stall example;  ///< The longest. It has the group's fingerprint and culprit path.
    uint64_t count = 0;
    uint64_t hangs = 0;
    Nanos total{};
    std::array<Nanos, kCauseCount> timeByCause{};
    std::array<Nanos, kCauseCount> timeByActivity{};
    DurationHistogram durations;
};

/// The result does not depend on the order of the stalls. One thread at a time.
class Groups {
public:
    void Add(const Stall& stall);
    /// By falling total time. The pointers last as long as this object.
    std::vector<const Group*> Ranked() const;
    /// Null if there is none.
    const Group* Find(const std::string& fingerprint) const;

    uint64_t Count() const { return count_; }
    Nanos Total() const { return total_; }

private:
    std::map<std::string, Group> groups_;
    uint64_t count_ = 0;
    Nanos total_{};
};

}  // namespace stackprinter::detail
