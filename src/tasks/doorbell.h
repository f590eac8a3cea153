// Lets the monitor sleep while every watched thread is idle.
//
// A task announces itself with a plain store and then reads the state here, with no fence between, so it
// may miss a change that is made at that moment. The monitor therefore parks in two steps: it turns
// drowsy, waits a whole tick, and parks only if it then finds no task. A task that missed the change has
// long since become visible.
#pragma once

#include "os/bell.h"

namespace stackprinter::detail {

class Doorbell {
public:
    // Any thread.
    bool NeedsRing() const noexcept { return state_.load(std::memory_order_relaxed) != kAwake; }
    /// Keeps the monitor awake. A system call is made only if it was parked.
    [[gnu::cold, gnu::noinline]] void Ring() noexcept {
        rungAt_ = MonotonicNow();
        if (state_.exchange(kAwake) == kParked) {
            bell_.Ring();
        }
    }
    /// Has the monitor look now, parked or not.
    void Summon() noexcept {
        summoned_ = true;
        bell_.Ring();
    }

    // The monitor.
    void StayAwake() {
        if (NeedsRing()) {
            state_ = kAwake;
        }
    }
    /// One step toward parking. Returns whether it is now parked.
    bool Doze() {
        State seen = state_;
        return seen == kParked ||
               (state_.compare_exchange_strong(seen, seen == kAwake ? kDrowsy : kParked) && seen == kDrowsy);
    }
    /// Returns when it should have woken: at the deadline, or at the ring that ended its parking.
    Nanos Sleep(Nanos deadline, bool parked) {
        const auto rung = [&] { return parked && state_ != kParked; };
        bell_.WaitUntil(deadline, [&] { return summoned_.exchange(false) || rung(); });
        return rung() ? rungAt_.load() : deadline;
    }

private:
    enum State : uint32_t { kAwake, kDrowsy, kParked };

    alignas(64) std::atomic<State> state_{kAwake};
    alignas(64) std::atomic<Nanos> rungAt_{};
    std::atomic<bool> summoned_{false};
    Bell bell_;
};

}  // namespace stackprinter::detail
