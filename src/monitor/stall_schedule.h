// What to report, and when. Pure functions of the times that they are given.
#pragma once

#include "tasks/thresholds.h"

namespace stackprinter::detail {

/// The life of one task, by its duration so far.
class StallSchedule {
public:
    enum class Action : uint8_t { kNothing, kReportHang, kRewriteHang, kAbort };

    /// The first `grace` of the task does not count. An `abortAfter` of 0 is never.
    StallSchedule(Limits limits, Nanos grace, Nanos abortAfter);

    /// What the open task now calls for.
    Action OnProgress(Nanos duration);
    /// What a task that ended was; none if it was no stall.
    std::optional<StallKind> OnEnd(Nanos duration) const;

    /// The duration at which OnProgress next has something to do.
    Nanos NextActionAt() const { return std::min(nextWrite_, abortAt_) + grace_; }

    bool IsHang() const { return isHang_; }
    Nanos ThresholdOf(StallKind kind) const { return kind == StallKind::kHang ? limits_.hang : limits_.jank; }

private:
    const Limits limits_;
    const Nanos grace_;
    Nanos abortAt_;
    Nanos nextWrite_;
    bool isHang_ = false;
};

}  // namespace stackprinter::detail
