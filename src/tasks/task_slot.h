// The tasks of one watched thread.
//
// The thread writes, with no lock, allocation or wait; the monitor and GetStats read. Each outermost
// task takes the next entry of a ring, so a reader knows by the count of ended tasks whether what it
// copied was overwritten. Tasks that end past their threshold also go into a queue with one writer and
// one reader; when that is full they are counted and lost.
#pragma once

#include <stackprinter/stats.h>

#include "core/observation.h"
#include "core/published_task.h"
#include "sampler/mailbox.h"
#include "sampler/signal_gate.h"
#include "tasks/doorbell.h"
#include "tasks/scope_token.h"
#include "tasks/thresholds.h"
#include "tasks/tick_clock.h"

namespace stackprinter::detail {

/// An outermost task, or the part of it between two Idles.
struct Stretch {
    uint64_t ticks = 0;   ///< When it began, which also identifies it.
    uint64_t number = 0;  ///< How many ended before it.
    Limits limits;
    NameCopy name{};
};

/// What a thread knows as a stretch ends.
struct StretchEnd {
    Nanos time{};
    std::optional<Nanos> cpuTime;
    std::optional<ThreadUsage> usage;
};

struct EndedStretch {
    Stretch stretch;
    Nanos length{};  ///< By the tick clock.
    StretchEnd end;
};

/// What does not change about a watched thread.
struct SlotSetup {
    pid_t tid = 0;
    StackBounds bounds;
    String name;  ///< Empty for the kernel's.
    Limits limits;
    String note;          ///< For each of its reports.
    bool pinged = false;  ///< Its tasks are pings, which are open while the thread is anywhere.
};

/// The stack pointer of whoever called the function that this is inlined into.
[[gnu::always_inline]] inline uintptr_t CallerFrame() noexcept {
    return reinterpret_cast<uintptr_t>(__builtin_dwarf_cfa());
}

class alignas(64) TaskSlot : public PublishedTask {
public:
    TaskSlot(SlotSetup setup, TickClock clock, std::shared_ptr<Doorbell> doorbell);

    /// The calling thread's, or null.
    static TaskSlot* Current() noexcept { return static_cast<TaskSlot*>(tPublishedTask); }

    /// Ends the scope of `token`, on whichever thread is calling.
    [[gnu::always_inline]] static void EndAnywhere(uint64_t token) noexcept {
        if (TaskSlot* slot = Current()) [[likely]] {
            slot->End(token);
        } else if (token != 0) [[unlikely]] {
            StrayEnds::Post(token);
        }
    }

    // The watched thread. `frame` is the caller's stack pointer, or 0: see AbandonRepeated.
    uint64_t Begin(std::string_view name, uintptr_t frame = 0) noexcept {
        uint64_t token = 0;
        BeginInto(token, name, frame);
        return token;
    }
    // The outermost task's path makes no call but in tail position, so it saves no registers.
    [[gnu::always_inline]] void BeginInto(uint64_t& token, std::string_view name, uintptr_t frame) noexcept {
        const uint64_t position = Position();
        if ((position & kLevelBits) != fastLevels_) [[unlikely]] {
            return BeginSlowly(token, name, frame);
        }
        token = position;
        MoveTo(position + 1);
        frame_ = frame;
        Open(TickClock::Counter(), name, nullptr);
    }
    /// Ends a task or an Idle, and every scope inside it. A token of another slot's is passed on to that.
    [[gnu::always_inline]] void End(uint64_t token) noexcept {
        if ((token & kLevelBits) != fastLevels_ || Position() != token + 1) [[unlikely]] {
            return EndWithin(token);
        }
        MoveTo(token + kSerialStep);
        Close(TickClock::Counter());
    }
    uint64_t BeginWithin(std::string_view name, Thresholds own, uintptr_t frame = 0) noexcept;
    uint64_t BeginIdle() noexcept;
    /// Ends the outermost task with no report, and any other as usual.
    void Cancel(uint64_t token) noexcept;

    // The monitor.
    /// `stretch`, or 0 if the task has been found to be over although the thread never ended it.
    uint64_t OpenTicks() const;
    std::optional<Stretch> ReadOpen() const;
    /// Declares the stretch that began at `ticks` over. The thread takes that up when it next begins a task.
    void Abandon(uint64_t ticks);
    const std::shared_ptr<SignalHistory>& History() const { return history_; }
    std::optional<EndedStretch> TakeEnded();
    /// The tasks that ended just before `stretch`, if the ring still has them.
    Vector<RecentTask> TasksBefore(const Stretch& stretch) const;
    uint64_t EndedCount() const { return ended_.load(std::memory_order_acquire); }
    Nanos ShortestThreshold() const { return shortestThreshold_.load(std::memory_order_relaxed); }

    // Any thread.
    void AddTo(Stats& stats) const;
    const SlotSetup& Setup() const { return setup_; }
    Nanos CreatedAt() const { return createdAt_; }
    /// Ends the watch. The thread may go on using the slot, to no effect.
    void Release() { released_ = true; }
    bool Released() const { return released_; }
    /// While it is muted, no task that ends is a stall.
    void Mute(bool muted) { muted_ = muted; }

private:
    static constexpr size_t kRingSize = 16;
    static constexpr size_t kRecentTasks = 8;
    static constexpr size_t kQueueSize = 16;    // The monitor drains it eight times per threshold.
    static constexpr size_t kNamedLevels = 32;  // Deeper tasks carry the name of the last of these.

    struct Entry {
        std::atomic<uint64_t> began{0};
        std::atomic<uint64_t> ended{0};
        SharedName name;
    };
    struct Level {
        SharedName name;
        Limits limits;
    };

    uint64_t Position() const { return position_.load(std::memory_order_relaxed); }
    void MoveTo(uint64_t position) { position_.store(position, std::memory_order_relaxed); }
    Entry& OpenEntry() { return ring_[ended_.load(std::memory_order_relaxed) % kRingSize]; }
    Limits LimitsOf(uint64_t ticks) const;

    [[gnu::always_inline]] void Open(uint64_t now, std::string_view name, const Limits* own) noexcept {
        Entry& entry = OpenEntry();
        entry.began.store(now, std::memory_order_release);
        entry.name.Store(name);
        if (own != nullptr) {
            PublishLimits(now, *own);
        }
        innermost.store(&entry.name, std::memory_order_release);
        stretch.store(now, std::memory_order_release);
        if (doorbell_->NeedsRing()) [[unlikely]] {
            doorbell_->Ring();
        }
    }
    [[gnu::always_inline]] void Close(uint64_t now) noexcept {
        if (now - stretch.load(std::memory_order_relaxed) >= clock_.TicksPerMillisecond()) [[unlikely]] {
            return CloseLong(now);
        }
        PublishEnd(now);
    }
    [[gnu::always_inline]] void PublishEnd(uint64_t now) noexcept {
        OpenEntry().ended.store(now, std::memory_order_release);
        stretch.store(0, std::memory_order_release);
        ended_.store(ended_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
    }
    void PublishLimits(uint64_t ticks, const Limits& limits) noexcept;
    void BeginSlowly(uint64_t& token, std::string_view name, uintptr_t frame) noexcept;
    void EndWithin(uint64_t token) noexcept;
    void Unwind(uint64_t token) noexcept;
    void DropStretch() noexcept;
    void TakeUpStrayEnd() noexcept;
    void AbandonRepeated(std::string_view name, uintptr_t frame) noexcept;
    void CloseLong(uint64_t now) noexcept;
    void RecordLong(uint64_t now) noexcept;

    const TickClock clock_;
    const uint64_t fastLevels_;       ///< 0 if the clock is the CPU's counter; else what no position has.
    std::atomic<uint64_t> position_;  ///< See scope_token.h.
    uintptr_t frame_ = 0;             ///< Where the open stretch's task was begun.
    std::atomic<uint64_t> ended_{0};
    const std::shared_ptr<Doorbell> doorbell_;

    std::atomic<Nanos> shortestThreshold_;
    std::atomic<bool> released_{false};
    std::atomic<bool> muted_{false};
    std::atomic<uint64_t> pushed_{0};
    std::atomic<uint64_t> taken_{0};         ///< Up to here is all that a scan reads: two cache lines.
    std::atomic<uint64_t> ownLimitsFor_{0};  ///< The stretch that the next two belong to.
    std::atomic<Nanos> ownJank_{};
    std::atomic<Nanos> ownHang_{};
    std::atomic<uint64_t> overflowed_{0};
    /// Bucket 0 is not counted here, which keeps a store off the fast path.
    std::array<std::atomic<uint64_t>, std::tuple_size_v<decltype(Stats::taskDurations)>> durations_{};

    const SlotSetup setup_;
    const Nanos createdAt_ = clock_.Time().Now();
    const std::shared_ptr<SignalHistory> history_ = MakeShared<SignalHistory>();
    std::array<Entry, kRingSize> ring_;
    std::array<Level, kNamedLevels> levels_;
    std::array<EndedStretch, kQueueSize> queue_;
};

}  // namespace stackprinter::detail
