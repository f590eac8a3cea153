#include "monitor/watched_thread.h"

#include <algorithm>

#include "os/own_thread.h"

namespace stackprinter::detail {
namespace {

constexpr std::string_view kNeverEnded =
    "The task was cancelled, ended on another thread or was left open, so this may have been no stall.";

}  // namespace

WatchedThread::WatchedThread(std::shared_ptr<TaskSlot> slot, const StallContext& context, TickClock clock,
                             uint32_t cpuCount, Nanos monitorStart)
    : slot_(std::move(slot)),
      context_(context),
      clock_(clock),
      watchedSince_(std::max(slot_->CreatedAt(), monitorStart)) {
    const SlotSetup& setup = slot_->Setup();
    target_ = {
        {context.sampling.process.Adopt(setup.tid, setup.bounds), slot_->History()}, slot_, setup.name};
    RefreshName();
    // In a shared table the program could reuse a counter's number, and nothing tells its files from ours.
    if (context.options.perfCounters && HasPrivateDescriptors() && setup.tid != 0) {
        counters_ = MakeBox<PerfCounters>(setup.tid, cpuCount);
    }
}

// The last name is kept, since a thread may exit before its last stall is seen.
void WatchedThread::RefreshName() {
    if (slot_->Setup().name.empty()) {
        const String name = target_.probe.view->Name();
        target_.name = name.empty() ? target_.name : name;
    }
}

void WatchedThread::Begin(const Stretch& stretch, Nanos start) {
    RefreshName();
    longTask_ = MakeBox<LongTask>(context_, *slot_, target_, counters_.get(), stretch, start);
}

void WatchedThread::ReportEnded(Nanos earliest) {
    while (const std::optional<EndedStretch> ended = slot_->TakeEnded()) {
        doneTicks_ = ended->stretch.ticks;
        if (longTask_ == nullptr || longTask_->Ticks() != doneTicks_) {
            const Nanos end = ended->end.time;
            Begin(ended->stretch, doneTicks_ == seenTicks_
                                      ? seenStart_
                                      : std::min(std::max(end - ended->length, earliest), end));
        }
        std::exchange(longTask_, nullptr)->Finish(ended->end);
    }
}

void WatchedThread::FollowOpen(uint64_t ticks, const Round& round) {
    if (longTask_ == nullptr) {
        const Nanos age = clock_.Between(ticks, clock_.Now());
        const Nanos now = context_.sampling.clock.Now();
        if (std::exchange(seenTicks_, ticks) != ticks) {
            // The bound matters across a suspend, in which the tick clock may run on.
            seenStart_ = std::max(now - age, round.earliest);
        }
        const Nanos interval = IntervalFor(slot_->ShortestThreshold(), context_.options.sampleInterval);
        const std::optional<Stretch> open = now - seenStart_ >= interval ? slot_->ReadOpen() : std::nullopt;
        if (!open || open->ticks != ticks ||
            now - seenStart_ < IntervalFor(open->limits.jank, context_.options.sampleInterval)) {
            return;
        }
        Begin(*open, seenStart_);
    }
    longTask_->Step(round.horizon, round.slowdown);
    if (idlePlaces_.Has(longTask_->Place())) {
        slot_->Abandon(ticks);
        doneTicks_ = ticks;
        GiveUp(kNeverEnded);
    }
}

void WatchedThread::GiveUp(std::string_view why) {
    if (const Box<LongTask> task = std::move(longTask_)) {
        task->GiveUp(why);
    }
}

void WatchedThread::Follow(uint64_t open, bool over, const Round& round) {
    ReportEnded(round.earliest);
    if (over) {
        return GiveUp(kWatchEnded);
    }
    if (longTask_ != nullptr && longTask_->Ticks() != open) {
        GiveUp(kNeverEnded);
    }
    if (open != 0 && open != doneTicks_) {
        FollowOpen(open, round);
    } else if (open == 0 && !slot_->Setup().pinged) {
        idlePlaces_.Learn(*slot_, target_.probe, context_.sampling, round.now);
    }
}

WatchedThread::Status WatchedThread::Scan(Round round) {
    if (!std::exchange(scanned_, true)) {
        round.earliest = watchedSince_;
    }
    // In this order: a stretch is queued before it is cleared, and before the watch ends.
    Status status{.over = slot_->Released()};
    const uint64_t open = slot_->OpenTicks();
    try {
        Follow(open, status.over, round);
    } catch (const std::bad_alloc&) {
        longTask_.reset();
        doneTicks_ = open;
        context_.sink.CountFailure();
    }
    const uint64_t endedCount = slot_->EndedCount();
    status.active = std::exchange(endedCount_, endedCount) != endedCount || open != 0;
    status.sampled = longTask_ != nullptr;
    status.hurried = longTask_ != nullptr && longTask_->Hurried();
    status.hanging = longTask_ != nullptr && longTask_->IsHang();
    return status;
}

}  // namespace stackprinter::detail
