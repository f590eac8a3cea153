#pragma once

#include "monitor/stall_schedule.h"
#include "recording/other_threads.h"
#include "recording/perf_counters.h"
#include "recording/stall_sink.h"
#include "tasks/annotation_board.h"

namespace stackprinter::detail {

/// What the monitor gives all its stalls.
struct StallContext {
    const Options& options;
    SamplingContext sampling;
    Roster& roster;
    AnnotationBoard& annotations;
    StallSink& sink;
    Nanos graceEnd{};
};

/// One task that has run for longer than a sample interval. Most end before their threshold, and are
/// dropped unreported. The monitor alone uses it. No method waits for a thread, or calls malloc.
class LongTask {
public:
    /// `start` is CLOCK_MONOTONIC. `counters` may be null.
    LongTask(const StallContext& context, const TaskSlot& slot, const SampledTarget& target,
             const PerfCounters* counters, const Stretch& stretch, Nanos start);

    uint64_t Ticks() const { return ticks_; }
    bool IsHang() const { return schedule_.IsHang(); }
    /// Whether it wants its next step within a millisecond, rather than an interval.
    bool Hurried() const { return steps_ < 2 || awaitingCensus_; }

    /// See SampledThread::Place.
    uint64_t Place() const { return subject_.Place(); }

    /// Samples if a sample is due by `horizon`, and reports a hang. While the thread stays in one wait, the
    /// next sample is due after `slowdown` intervals.
    void Step(Nanos horizon, int slowdown);
    /// For a task whose end will not be seen. If it is a hang, its file is closed with the note `why`.
    void GiveUp(std::string_view why);
    /// Reports the task, if it was a stall.
    void Finish(const StretchEnd& end);

private:
    void Look();
    void Settle();
    void Submit(StallKind kind, StallOutcome outcome, Purpose purpose);

    const StallContext& context_;
    const TaskSlot& slot_;
    const PerfCounters* const counters_;
    const uint64_t ticks_;
    const Nanos interval_;
    StallSchedule schedule_;
    ReportBuilder builder_;
    SampledThread subject_;
    OtherThreads others_;
    Vector<PerfReading> countsAtStart_;
    std::shared_ptr<const Annotations> annotations_;
    Tallied tallied_;
    Nanos due_{};
    uint64_t steps_ = 0;
    bool awaitingCensus_ = false;
};

}  // namespace stackprinter::detail
