#pragma once

#include "os/clock.h"
#include "sampler/arch/cpu.h"

namespace stackprinter::detail {

/// The cheapest clock that times a task: the CPU's counter where the kernel trusts it, else
/// CLOCK_MONOTONIC. Only short spans are converted, so a rough calibration will do.
class TickClock {
public:
    /// One that counts the nanoseconds of `time`, which must outlive it.
    explicit TickClock(const Clock& time) : time_(&time) {}
    /// Takes about 0.2 ms.
    static TickClock Calibrate();

    /// Never 0.
    uint64_t Now() const noexcept {
        return useCounter_ ? Counter() : static_cast<uint64_t>(time_->Now().count()) | 1;
    }
    /// What Now gives if UsesCounter.
    static uint64_t Counter() noexcept { return arch::ReadCycleCounter() | 1; }
    const Clock& Time() const { return *time_; }
    bool UsesCounter() const { return useCounter_; }

    uint64_t TicksPerMillisecond() const { return ticksPerMillisecond_; }

    /// 0 if `to` is the earlier, as it can be across a suspend.
    Nanos Between(uint64_t from, uint64_t to) const noexcept {
        const double ticks = to > from ? static_cast<double>(to - from) : 0;
        return Nanos(static_cast<int64_t>(ticks * 1e6 / static_cast<double>(ticksPerMillisecond_)));
    }

private:
    const Clock* time_;
    bool useCounter_ = false;
    uint64_t ticksPerMillisecond_ = 1'000'000;
};

}  // namespace stackprinter::detail
