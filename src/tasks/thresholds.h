// The checks on Options, and the thresholds that follow from them.
#pragma once

#include <stackprinter/options.h>

#include "core/report_data.h"

namespace stackprinter::detail {

inline constexpr Nanos kShortestInterval = std::chrono::milliseconds(1);

struct Limits {
    Nanos jank{};
    Nanos hang{};

    /// These with `own` applied. What is out of range is brought into it, since a Task cannot throw.
    Limits With(Thresholds own) const noexcept;
    bool operator==(const Limits&) const = default;
};

/// From microseconds, as the C API gives them.
inline Thresholds ThresholdsOf(int64_t jank, int64_t hang) {
    return {std::chrono::microseconds(jank), std::chrono::microseconds(hang)};
}

/// How often to sample a task with this threshold, given Options::sampleInterval.
Nanos IntervalFor(Nanos jankThreshold, Nanos sampleInterval);

/// Each throws std::invalid_argument, naming the option.
void ValidateOptions(const Options& options);
void ValidateThresholds(Thresholds thresholds);
void ValidateInterval(std::chrono::microseconds interval, const char* name);

}  // namespace stackprinter::detail
