#include "monitor/long_task.h"

namespace stackprinter::detail {

LongTask::LongTask(const StallContext& context, const TaskSlot& slot, const SampledTarget& target,
                   const PerfCounters* counters, const Stretch& stretch, Nanos start)
    : context_(context),
      slot_(slot),
      counters_(counters),
      ticks_(stretch.ticks),
      interval_(IntervalFor(stretch.limits.jank, context.options.sampleInterval)),
      schedule_(stretch.limits, context.graceEnd - start, context.options.abortAfter),
      subject_({target.probe, target.label, {}, stretch.ticks}, context.sampling, builder_, start, start,
               interval_),
      others_(context.sampling, context.roster, builder_, start, interval_) {
    builder_.AddThread(subject_.Tid(), target.name, ThreadRole::kSubject);
    ReportData& header = builder_.Header();
    header.task = stretch.name.View();
    header.start = context.sampling.clock.SinceEpoch() - (context.sampling.clock.Now() - start);
    header.recentTasks = slot.TasksBefore(stretch);
}

void LongTask::Look() {
    // Taken first: the next task may set annotations of its own as soon as this one ends.
    std::shared_ptr<const Annotations> annotations = context_.annotations.Current();
    if (!subject_.Step()) {
        return;
    }
    annotations_ = std::move(annotations);
    if (counters_ != nullptr && countsAtStart_.empty()) {
        countsAtStart_ = counters_->Read();
    }
    others_.Follow(subject_);
    if (subject_.Waiting() != nullptr &&
        subject_.Ledger().Duration() >= schedule_.ThresholdOf(StallKind::kJank) / 2) {
        builder_.LookUpSocket(subject_.Tid(), subject_.Waiting()->wait.target);
    }
}

void LongTask::Step(Nanos horizon, int slowdown) {
    if (due_ <= horizon) {
        const Nanos now = context_.sampling.clock.Now();
        Look();
        ++steps_;
        const Nanos untilAction = schedule_.NextActionAt() - subject_.Ledger().Duration();
        const Nanos slowed = std::clamp(untilAction, interval_, slowdown * interval_);
        // A signal is safe only after two looks, so the second follows the first at once.
        due_ = steps_ < 2 ? Nanos(0) : now + (subject_.Unmoved() ? slowed : interval_);
    }
    if (awaitingCensus_) {
        awaitingCensus_ = !others_.PollCensus(false);
        if (!awaitingCensus_) {
            Submit(StallKind::kHang, StallOutcome::kOngoing, Purpose::kAnnounce);
        }
        return;
    }
    switch (schedule_.OnProgress(subject_.Ledger().Duration())) {
        case StallSchedule::Action::kReportHang:
            builder_.Header().id = NewReportId();
            others_.BeginCensus();
            awaitingCensus_ = true;
            return;
        case StallSchedule::Action::kRewriteHang:
            return Submit(StallKind::kHang, StallOutcome::kOngoing, Purpose::kRewrite);
        case StallSchedule::Action::kAbort:
            builder_.Note("The process was aborted, as the option abortAfter asks.");
            return Submit(StallKind::kHang, StallOutcome::kOngoing, Purpose::kAbort);
        case StallSchedule::Action::kNothing:
            return;
    }
}

// Reports a hang that is only waiting for its census.
void LongTask::Settle() {
    if (std::exchange(awaitingCensus_, false)) {
        others_.PollCensus(true);
        Submit(StallKind::kHang, StallOutcome::kOngoing, Purpose::kAnnounce);
    }
}

void LongTask::GiveUp(std::string_view why) {
    Settle();
    if (IsHang()) {
        const Clock& clock = context_.sampling.clock;
        subject_.Finish({clock.Now(), clock.CpuTimeOf(subject_.Tid())});
        builder_.Note(why);
        Submit(StallKind::kHang, StallOutcome::kRecovered, Purpose::kRewrite);
    }
}

void LongTask::Finish(const StretchEnd& end) {
    Settle();
    subject_.Finish(end);
    if (const std::optional<StallKind> kind = schedule_.OnEnd(subject_.Ledger().Duration())) {
        Submit(*kind, StallOutcome::kRecovered, Purpose::kAnnounce);
    }
}

void LongTask::Submit(StallKind kind, StallOutcome outcome, Purpose purpose) {
    ReportData& header = builder_.Header();
    header.id = header.id != 0 ? header.id : NewReportId();
    header.kind = kind;
    header.outcome = outcome;
    header.threshold = schedule_.ThresholdOf(kind);
    header.annotations = *(annotations_ != nullptr ? annotations_ : context_.annotations.Current());
    if (!slot_.Setup().note.empty()) {
        builder_.Note(slot_.Setup().note);
    }
    if (counters_ != nullptr) {
        header.perfCounters =
            countsAtStart_.empty() ? Vector<PerfCounter>() : counters_->Since(countsAtStart_);
        for (const String& note : counters_->Notes()) {
            builder_.Note(note);
        }
    } else if (context_.options.perfCounters) {
        builder_.Note("The counter task-clock is skipped, as are the others: close_range is not available.");
    }
    Vector<Sample> pending;
    others_.AppendPending(pending);
    context_.sink.Submit(subject_.BuildReport(std::move(pending)), purpose, tallied_);
}

}  // namespace stackprinter::detail
