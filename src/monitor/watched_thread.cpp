#include "monitor/watched_thread.h"

#include <algorithm>

#include "os/own_thread.h"

namespace stackprinter::detail {

WatchedThread::WatchedThread(std::shared_ptr<TaskSlot> slot, const StallContext& context, TickClock clock,
                             uint32_t cpuCount)
    : slot_(std::move(slot)), context_(context), clock_(clock) {
    const SlotSetup& setup = slot_->Setup();
    target_ = {{setup.tid, setup.bounds, MakeShared<ThreadMemory>(setup.tid)}, slot_, setup.name};
    RefreshName();
    // In a shared table the program could reuse a counter's number, and nothing tells its files from ours.
    if (context.options.perfCounters && HasPrivateDescriptors()) {
        counters_ = MakeBox<PerfCounters>(setup.tid, cpuCount);
    }
}

// The last name is kept, since a thread may exit before its last stall is seen.
void WatchedThread::RefreshName() {
    if (slot_->Setup().name.empty()) {
        const String name = KernelThreadName(target_.probe.tid);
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

void WatchedThread::FollowOpen(uint64_t ticks, Nanos earliest, Nanos horizon) {
    if (longTask_ == nullptr) {
        const Nanos age = clock_.Between(ticks, clock_.Now());
        const Nanos now = MonotonicNow();
        if (std::exchange(seenTicks_, ticks) != ticks) {
            // The bound matters across a suspend, in which the tick clock may run on.
            seenStart_ = std::max(now - age, earliest);
        }
        const Nanos interval = IntervalFor(slot_->ShortestThreshold(), context_.options.sampleInterval);
        const std::optional<Stretch> open = now - seenStart_ >= interval ? slot_->ReadOpen() : std::nullopt;
        if (!open || open->ticks != ticks ||
            now - seenStart_ < IntervalFor(open->limits.jank, context_.options.sampleInterval)) {
            return;
        }
        Begin(*open, seenStart_);
    }
    longTask_->Step(horizon);
}

WatchedThread::Status WatchedThread::Scan(Nanos earliest, Nanos horizon) {
    earliest = std::exchange(scanned_, true) ? earliest : slot_->CreatedAt();
    // In this order: a stretch is queued before it is cleared, and before the watch ends.
    Status status{.over = slot_->Released()};
    const uint64_t open = slot_->stretch.load(std::memory_order_acquire);
    try {
        ReportEnded(earliest);
        if (longTask_ != nullptr && (status.over || longTask_->Ticks() != open)) {
            std::exchange(longTask_, nullptr)->Settle();
        }
        if (open != 0 && open != doneTicks_ && !status.over) {
            FollowOpen(open, earliest, horizon);
        }
    } catch (const std::bad_alloc&) {
        longTask_.reset();
        doneTicks_ = open;
        context_.sink.CountFailure();
    }
    const uint64_t endedCount = slot_->EndedCount();
    status.active = std::exchange(endedCount_, endedCount) != endedCount || open != 0;
    status.hurried = longTask_ != nullptr && longTask_->Hurried();
    status.hanging = longTask_ != nullptr && longTask_->IsHang();
    return status;
}

}  // namespace stackprinter::detail
