#pragma once

#include "monitor/idle_places.h"
#include "monitor/long_task.h"

namespace stackprinter::detail {

inline constexpr std::string_view kWatchEnded =
    "The process exited, or the watch ended, while the task was still open.";

/// The monitor's side of one slot: it follows the slot's tasks, and keeps a LongTask for the one that runs
/// long.
class WatchedThread {
public:
    /// Opens what can no longer be opened once the process drops its privileges.
    WatchedThread(std::shared_ptr<TaskSlot> slot, const StallContext& context, TickClock clock,
                  uint32_t cpuCount, Nanos monitorStart);

    /// What a pass of the monitor tells each thread.
    struct Round {
        Nanos now{};
        Nanos earliest{};  ///< No task that is new to this pass began before this.
        Nanos horizon{};   ///< Samples that are due by then are taken.
        int slowdown = 1;  ///< See LongTask::Step.
    };
    struct Status {
        bool over = false;     ///< The watch has ended, and everything of it has been reported.
        bool active = false;   ///< A task is open, or has ended since the last scan.
        bool sampled = false;  ///< It has a LongTask.
        bool hurried = false;  ///< See LongTask::Hurried.
        bool hanging = false;
    };
    Status Scan(Round round);
    /// See LongTask::GiveUp.
    void GiveUp(std::string_view why);

    const std::shared_ptr<TaskSlot>& Slot() const { return slot_; }
    const SampledTarget& Target() const { return target_; }

private:
    void ReportEnded(Nanos earliest);
    void FollowOpen(uint64_t ticks, const Round& round);
    void Follow(uint64_t open, bool over, const Round& round);
    void RefreshName();
    void Begin(const Stretch& stretch, Nanos start);

    const std::shared_ptr<TaskSlot> slot_;
    const StallContext& context_;
    const TickClock clock_;
    const Nanos watchedSince_;
    SampledTarget target_;
    Box<PerfCounters> counters_;
    Box<LongTask> longTask_;
    IdlePlaces idlePlaces_;
    bool scanned_ = false;
    uint64_t endedCount_ = 0;
    uint64_t seenTicks_ = 0;  ///< The stretch that was open at the last scan,
    Nanos seenStart_{};       ///< and when it began.
    uint64_t doneTicks_ = 0;  ///< The last stretch that was reported or given up on.
};

}  // namespace stackprinter::detail
