#include "tasks/task_slot.h"

#include <cerrno>

#include "os/thread_usage.h"

namespace stackprinter::detail {
namespace {

constinit std::atomic<uint32_t> gLastSlotIdentity{0};

void Increment(std::atomic<uint64_t>& counter) {
    counter.store(counter.load(std::memory_order_relaxed) + 1, std::memory_order_release);
}

}  // namespace

TaskSlot::TaskSlot(SlotSetup setup, TickClock clock, std::shared_ptr<Doorbell> doorbell)
    : clock_(clock),
      identity_(uint64_t{++gLastSlotIdentity | 1U << 31} << 32),
      fastPosition_(clock.UsesCounter() ? identity_ : 0),
      position_(identity_),
      doorbell_(std::move(doorbell)),
      shortestThreshold_(setup.limits.jank),
      setup_(std::move(setup)) {}

void TaskSlot::BeginSlowly(std::string_view name, uint64_t& token) noexcept {
    token = BeginWithin(name, {});
}

uint64_t TaskSlot::BeginWithin(std::string_view name, Thresholds own) noexcept {
    const size_t depth = Depth(position_);
    if (depth == Depth(UINT64_MAX)) {
        return 0;
    }
    if (depth == Base(position_)) {
        const bool inherits = own.jank.count() == 0 && own.hang.count() == 0;
        const Limits limits = inherits ? Limits{} : setup_.limits.With(own);
        Open(clock_.Now(), name, inherits ? nullptr : &limits);
    } else if (depth < kNamedLevels) {
        levels_[depth].name.Store(name);
        innermost.store(&levels_[depth].name, std::memory_order_release);
    }
    return position_++;
}

uint64_t TaskSlot::BeginIdle() noexcept {
    const size_t depth = Depth(position_);
    if (depth == Depth(UINT64_MAX)) {
        return 0;
    }
    if (const uint64_t open = stretch.load(std::memory_order_relaxed); open != 0) {
        if (const size_t base = Base(position_); base < kNamedLevels) {
            NameCopy name;  // The ring will have come round by the time that the task goes on.
            OpenEntry().name.Load(name);
            levels_[base].name.Store(name.View());
            levels_[base].limits = LimitsOf(open);
        }
        Close(clock_.Now());
    }
    return std::exchange(position_, identity_ | (depth + 1) << 16 | (depth + 1));
}

void TaskSlot::EndWithin(uint64_t token) noexcept {
    const size_t depth = Depth(token);
    const size_t base = Base(token);
    if (token >> 32 != identity_ >> 32 || depth >= Depth(position_)) {
        return;
    }
    const bool leavesIdle = base != Base(position_);
    position_ = token;
    if (stretch.load(std::memory_order_relaxed) != 0 && (depth == base || leavesIdle)) {
        Close(clock_.Now());
    }
    if (depth == base) {
        return;
    }
    if (stretch.load(std::memory_order_relaxed) == 0) {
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
    Increment(durations_[std::min<size_t>(std::bit_width(milliseconds), durations_.size() - 1)]);

    // The monitor judges by CLOCK_MONOTONIC; the margin covers the tick clock's calibration.
    const Limits limits = LimitsOf(began);
    if ((now >= began && length < limits.jank - limits.jank / 128) || Released()) {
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
    record.end = {.time = MonotonicNow(), .cpuTime = ReadClock(CpuClockOf(setup_.tid))};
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
    if (const uint64_t open = stretch; open != 0 && !Released()) {
        const auto age =
            std::chrono::duration_cast<std::chrono::microseconds>(clock_.Between(open, clock_.Now()));
        stats.longestOpenTask = std::max(stats.longestOpenTask, age);
    }
}

}  // namespace stackprinter::detail
