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
    const Vector<SampledTarget>& watched;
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

    /// Samples if a sample is due by `horizon`, and reports a hang.
    void Step(Nanos horizon);
    /// Reports a hang that is only waiting for its census.
    void Settle();
    /// Reports the task, if it was a stall.
    void Finish(const StretchEnd& end);

private:
    void Look();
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
