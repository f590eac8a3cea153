#include "tasks/task_slot.h"

#include <cassert>
#include <cerrno>

#include "os/thread_usage.h"

namespace stackprinter::detail {
namespace {

constinit std::atomic<uint64_t> gLastSlotIdentity{0};

void Increment(std::atomic<uint64_t>& counter) {
    counter.store(counter.load(std::memory_order_relaxed) + 1, std::memory_order_release);
}

}  // namespace

TaskSlot::TaskSlot(SlotSetup setup, TickClock clock, std::shared_ptr<Doorbell> doorbell)
    : clock_(clock),
      fastLevels_(clock.UsesCounter() ? 0 : kLevelBits + 1),
      position_((gLastSlotIdentity++ % (kIdentityCount - 1) + 1) << 24),
      doorbell_(std::move(doorbell)),
      shortestThreshold_(setup.limits.jank),
      setup_(std::move(setup)) {}

void TaskSlot::BeginSlowly(uint64_t& token, std::string_view name, uintptr_t frame) noexcept {
    token = BeginWithin(name, {}, frame);
}

uint64_t TaskSlot::BeginWithin(std::string_view name, Thresholds own, uintptr_t frame) noexcept {
    TakeUpStrayEnd();
    AbandonRepeated(name, frame);
    const uint64_t token = Position();
    const size_t depth = DepthOf(token);
    if (depth == kMaxScopeDepth) {
        return 0;
    }
    MoveTo(token + 1);
    if (depth == BaseOf(token)) {
        const bool inherits = own.jank.count() == 0 && own.hang.count() == 0;
        const Limits limits = inherits ? Limits{} : setup_.limits.With(own);
        frame_ = frame;
        Open(clock_.Now(), name, inherits ? nullptr : &limits);
    } else if (depth < kNamedLevels) {
        levels_[depth].name.Store(name);
        innermost.store(&levels_[depth].name, std::memory_order_release);
    }
    return token;
}

uint64_t TaskSlot::BeginIdle() noexcept {
    TakeUpStrayEnd();
    const uint64_t token = Position();
    const size_t depth = DepthOf(token);
    if (depth == kMaxScopeDepth) {
        return 0;
    }
    if (const uint64_t open = stretch.load(std::memory_order_relaxed); open != 0) {
        if (const size_t base = BaseOf(token); base < kNamedLevels) {
            NameCopy name;  // The ring will have come round by the time that the task goes on.
            OpenEntry().name.Load(name);
            levels_[base].name.Store(name.View());
            levels_[base].limits = LimitsOf(open);
        }
        Close(clock_.Now());
    }
    MoveTo(WithLevels(token, depth + 1, depth + 1));
    return token;
}

void TaskSlot::Cancel(uint64_t token) noexcept {
    if (DepthOf(token) == 0 && Position() == token + 1) {
        PublishEnd(clock_.Now());
    }
    EndWithin(token);
}

void TaskSlot::EndWithin(uint64_t token) noexcept {
    if (IdentityOf(token) != IdentityOf(Position())) {
        if (token != 0) {
            StrayEnds::Post(token);
        }
        return;
    }
    TakeUpStrayEnd();
    const uint64_t position = Position();
    const bool late = BaseOf(token) == BaseOf(position) && !SameStretch(token, position);
    if (!late && DepthOf(token) < DepthOf(position)) {
        Unwind(token);
    }
}

// Ends every scope from that of `token` inward.
void TaskSlot::Unwind(uint64_t token) noexcept {
    const size_t depth = DepthOf(token);
    const size_t base = BaseOf(token);
    assert(base <= depth && depth < DepthOf(Position()));
    const bool leavesIdle = base != BaseOf(Position());
    MoveTo(depth == base ? token + kSerialStep : token);
    if (stretch.load(std::memory_order_relaxed) != 0 && (depth == base || leavesIdle)) {
        Close(clock_.Now());
    }
    if (depth == base) {
        return;
    }
    if (stretch.load(std::memory_order_relaxed) == 0) {
        frame_ = 0;
        if (base < kNamedLevels) {
            NameCopy name;
            levels_[base].name.Load(name);
            const Limits& saved = levels_[base].limits;
            Open(clock_.Now(), name.View(), saved.jank > Nanos(0) ? &saved : nullptr);
        } else {
            Open(clock_.Now(), "(nested too deeply to be named)", nullptr);
        }
    }
    const size_t level = std::min(depth, kNamedLevels) - 1;
    innermost.store(level > base ? &levels_[level].name : &OpenEntry().name, std::memory_order_release);
}

// Nobody knows when its task really ended, so it is given no length.
void TaskSlot::DropStretch() noexcept {
    const uint64_t position = Position();
    PublishEnd(stretch.load(std::memory_order_relaxed));
    Unwind(WithLevels(position, BaseOf(position), BaseOf(position)));
}

void TaskSlot::TakeUpStrayEnd() noexcept {
    const uint64_t token = StrayEnds::Within(Position());
    if (token == 0) [[likely]] {
        return;
    }
    if (DepthOf(token) == BaseOf(token)) {
        DropStretch();
    } else {
        Unwind(token);
    }
    StrayEnds::Clear(token);
}

// A task that begins in the same frame as the open one, under the same name, is not inside it. The loop has
// come round, and the open one was never ended.
void TaskSlot::AbandonRepeated(std::string_view name, uintptr_t frame) noexcept {
    if (frame == 0 || frame != frame_ || stretch.load(std::memory_order_relaxed) == 0) {
        return;
    }
    NameCopy open;
    OpenEntry().name.Load(open);
    if (open.View() == name) {
        DropStretch();
    }
}

uint64_t TaskSlot::OpenTicks() const {
    const uint64_t ticks = stretch.load(std::memory_order_acquire);
    const uint64_t ended = ticks != 0 ? StrayEnds::Within(Position()) : 0;
    return ended != 0 && DepthOf(ended) == BaseOf(ended) ? 0 : ticks;
}

void TaskSlot::Abandon(uint64_t ticks) {
    const uint64_t position = position_.load(std::memory_order_acquire);
    if (stretch.load(std::memory_order_acquire) == ticks && DepthOf(position) > BaseOf(position)) {
        StrayEnds::Post(WithLevels(position, BaseOf(position), BaseOf(position)));
    }
}

void TaskSlot::PublishLimits(uint64_t ticks, const Limits& limits) noexcept {
    ownJank_.store(limits.jank, std::memory_order_release);
    ownHang_.store(limits.hang, std::memory_order_release);
    ownLimitsFor_.store(ticks, std::memory_order_release);
    if (limits.jank < ShortestThreshold()) {
        shortestThreshold_ = limits.jank;
        doorbell_->Summon();
    }
}

Limits TaskSlot::LimitsOf(uint64_t ticks) const {
    return ownLimitsFor_ == ticks ? Limits{ownJank_, ownHang_} : setup_.limits;
}

void TaskSlot::CloseLong(uint64_t now) noexcept {
    RecordLong(now);
    PublishEnd(now);
}

void TaskSlot::RecordLong(uint64_t now) noexcept {
    const uint64_t began = stretch.load(std::memory_order_relaxed);
    const Nanos length = clock_.Between(began, now);
    const auto milliseconds = static_cast<uint64_t>(length / std::chrono::milliseconds(1));
    const auto bucket = static_cast<size_t>(std::bit_width(milliseconds));
    Increment(durations_[std::min(bucket, durations_.size() - 1)]);

    // The monitor judges by CLOCK_MONOTONIC; the margin covers the tick clock's calibration.
    const Limits limits = LimitsOf(began);
    if ((now >= began && length < limits.jank - limits.jank / 128) || Released() || muted_) {
        return;
    }
    if (pushed_ - taken_ == kQueueSize) {
        Increment(overflowed_);
        return;
    }
    const int savedErrno = errno;
    EndedStretch& record = queue_[pushed_ % kQueueSize];
    record.stretch = {began, EndedCount(), limits};
    OpenEntry().name.Load(record.stretch.name);
    record.length = length;
    record.end = {.time = clock_.Time().Now(), .cpuTime = clock_.Time().CpuTimeOf(setup_.tid)};
    if (gettid() == setup_.tid) {  // Another thread may answer a ping.
        record.end.usage = OwnThreadUsage();
    }
    errno = savedErrno;
    // Before the stretch is cleared, or the monitor would take it for one that ended in time.
    Increment(pushed_);
}

std::optional<Stretch> TaskSlot::ReadOpen() const {
    Stretch open{.number = EndedCount()};
    open.ticks = stretch.load(std::memory_order_acquire);
    open.limits = LimitsOf(open.ticks);
    ring_[open.number % kRingSize].name.Load(open.name);
    return open.ticks != 0 && EndedCount() == open.number ? std::optional(open) : std::nullopt;
}

std::optional<EndedStretch> TaskSlot::TakeEnded() {
    if (pushed_.load(std::memory_order_acquire) == taken_.load(std::memory_order_relaxed)) {
        return std::nullopt;
    }
    const EndedStretch record = queue_[taken_ % kQueueSize];
    Increment(taken_);
    return record;
}

Vector<RecentTask> TaskSlot::TasksBefore(const Stretch& later) const {
    Vector<RecentTask> tasks;
    for (uint64_t number = later.number - std::min(later.number, kRecentTasks); number < later.number;
         ++number) {
        const Entry& entry = ring_[number % kRingSize];
        const uint64_t began = entry.began;
        const Nanos duration = clock_.Between(began, entry.ended);
        NameCopy name;
        entry.name.Load(name);
        if (EndedCount() < number + kRingSize) {
            tasks.push_back({String(name.View()), clock_.Between(began, later.ticks), duration});
        }
    }
    return tasks;
}

void TaskSlot::AddTo(Stats& stats) const {
    uint64_t longer = 0;
    for (size_t bucket = 1; bucket < durations_.size(); ++bucket) {
        const uint64_t count = durations_[bucket];
        stats.taskDurations[bucket] += count;
        longer += count;
    }
    const uint64_t all = std::max(EndedCount(), longer);
    stats.tasks += all;
    stats.taskDurations[0] += all - longer;
    stats.failedReports += overflowed_;
    if (const uint64_t open = OpenTicks(); open != 0 && !Released()) {
        const auto age =
            std::chrono::duration_cast<std::chrono::microseconds>(clock_.Between(open, clock_.Now()));
        stats.longestOpenTask = std::max(stats.longestOpenTask, age);
    }
}

}  // namespace stackprinter::detail
