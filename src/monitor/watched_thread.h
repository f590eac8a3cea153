#pragma once

#include "monitor/long_task.h"

namespace stackprinter::detail {

/// The monitor's side of one slot: it follows the slot's tasks, and keeps a LongTask for the one that runs
/// long.
class WatchedThread {
public:
    /// Opens what can no longer be opened once the process drops its privileges.
    WatchedThread(std::shared_ptr<TaskSlot> slot, const StallContext& context, TickClock clock,
                  uint32_t cpuCount);

    struct Status {
        bool over = false;     ///< The watch has ended, and everything of it has been reported.
        bool active = false;   ///< A task is open, or has ended since the last scan.
        bool hurried = false;  ///< See LongTask::Hurried.
        bool hanging = false;
    };
    /// No task that is new to this scan began before `earliest`. Samples due by `horizon` are taken.
    Status Scan(Nanos earliest, Nanos horizon);

    const std::shared_ptr<TaskSlot>& Slot() const { return slot_; }
    const SampledTarget& Target() const { return target_; }

private:
    void ReportEnded(Nanos earliest);
    void FollowOpen(uint64_t ticks, Nanos earliest, Nanos horizon);
    void RefreshName();
    void Begin(const Stretch& stretch, Nanos start);

    const std::shared_ptr<TaskSlot> slot_;
    const StallContext& context_;
    const TickClock clock_;
    SampledTarget target_;
    Box<PerfCounters> counters_;
    Box<LongTask> longTask_;
    bool scanned_ = false;
    uint64_t endedCount_ = 0;
    uint64_t seenTicks_ = 0;  ///< The stretch that was open at the last scan,
    Nanos seenStart_{};       ///< and when it began.
    uint64_t doneTicks_ = 0;  ///< The last stretch that was reported or given up on.
};

}  // namespace stackprinter::detail
