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
#include "tasks/doorbell.h"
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
    String note;  ///< For each of its reports.
};

class alignas(64) TaskSlot : public PublishedTask {
public:
    TaskSlot(SlotSetup setup, TickClock clock, std::shared_ptr<Doorbell> doorbell);

    /// The calling thread's, or null.
    static TaskSlot* Current() noexcept { return static_cast<TaskSlot*>(tPublishedTask); }

    // The watched thread. A token names the slot and the level, so a scope that ends on another thread
    // or out of order is ignored.
    uint64_t Begin(std::string_view name) noexcept {
        uint64_t token = 0;
        Begin(name, token);
        return token;
    }
    // The outermost task's path makes no call but in tail position, so it saves no registers.
    [[gnu::always_inline]] void Begin(std::string_view name, uint64_t& token) noexcept {
        if (position_ != fastPosition_) [[unlikely]] {
            return BeginSlowly(name, token);
        }
        token = position_++;
        Open(TickClock::Counter(), name, nullptr);
    }
    [[gnu::always_inline]] void End(uint64_t token) noexcept {
        if (token != fastPosition_ || position_ != token + 1) [[unlikely]] {
            return EndWithin(token);
        }
        position_ = token;
        Close(TickClock::Counter());
    }
    uint64_t BeginWithin(std::string_view name, Thresholds own) noexcept;
    uint64_t BeginIdle() noexcept;
    /// Ends a task or an Idle at any level.
    void EndWithin(uint64_t token) noexcept;
    /// Ends the outermost task with no report, and any other as usual.
    void Cancel(uint64_t token) noexcept {
        if (token != identity_ || position_ != token + 1) {
            return EndWithin(token);
        }
        position_ = token;
        PublishEnd(clock_.Now());
    }

    // The monitor.
    std::optional<Stretch> ReadOpen() const;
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

    static size_t Depth(uint64_t position) { return position & 0xffff; }
    static size_t Base(uint64_t position) { return position >> 16 & 0xffff; }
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
    void BeginSlowly(std::string_view name, uint64_t& token) noexcept;
    void CloseLong(uint64_t now) noexcept;
    void RecordLong(uint64_t now) noexcept;

    const TickClock clock_;
    const uint64_t identity_;      ///< The position outside any scope.
    const uint64_t fastPosition_;  ///< The same if the clock is the CPU's counter; else no position.
    /// 32 bits of identity; 16 for the level at which the innermost Idle began; 16 for the depth.
    uint64_t position_;
    std::atomic<uint64_t> ended_{0};
    const std::shared_ptr<Doorbell> doorbell_;

    std::atomic<Nanos> shortestThreshold_;
    std::atomic<bool> released_{false};
    std::atomic<uint64_t> pushed_{0};
    std::atomic<uint64_t> taken_{0};         ///< Up to here is all that a scan reads: two cache lines.
    std::atomic<uint64_t> ownLimitsFor_{0};  ///< The stretch that the next two belong to.
    std::atomic<Nanos> ownJank_{};
    std::atomic<Nanos> ownHang_{};
    std::atomic<uint64_t> overflowed_{0};
    /// Bucket 0 is not counted here, which keeps a store off the fast path.
    std::array<std::atomic<uint64_t>, std::tuple_size_v<decltype(Stats::taskDurations)>> durations_{};

    const SlotSetup setup_;
    const Nanos createdAt_ = MonotonicNow();
    std::array<Entry, kRingSize> ring_;
    std::array<Level, kNamedLevels> levels_;
    std::array<EndedStretch, kQueueSize> queue_;
};

}  // namespace stackprinter::detail
