#pragma once

#include <sys/types.h>

#include <ctime>
#include <optional>

#include "core/report_data.h"

namespace stackprinter::detail {

/// None if the clock is that of a thread that has gone.
inline std::optional<Nanos> ReadClock(clockid_t clock) noexcept {
    timespec now{};
    if (clock_gettime(clock, &now) != 0) {
        return std::nullopt;
    }
    return std::chrono::seconds(now.tv_sec) + Nanos(now.tv_nsec);
}

inline Nanos MonotonicNow() noexcept {
    return ReadClock(CLOCK_MONOTONIC).value_or(Nanos(0));
}

inline Nanos WallNow() noexcept {
    return ReadClock(CLOCK_REALTIME).value_or(Nanos(0));
}

/// What pthread_getcpuclockid gives, from a tid. The kernel refuses threads of other processes.
inline clockid_t CpuClockOf(pid_t tid) noexcept {
    constexpr unsigned kPerThreadSchedulerClock = 6;
    return static_cast<clockid_t>(~static_cast<unsigned>(tid) << 3 | kPerThreadSchedulerClock);
}

inline bool IsOwnThread(pid_t tid) noexcept {
    constexpr pid_t kPidLimit = 1 << 22;
    return tid > 0 && tid <= kPidLimit && ReadClock(CpuClockOf(tid));
}

inline timespec ToTimespec(Nanos time) noexcept {
    return {time.count() / 1'000'000'000, time.count() % 1'000'000'000};
}

/// The time, for logic that tests run on a clock of their own. Any thread.
class Clock {
public:
    /// CLOCK_MONOTONIC.
    virtual Nanos Now() const noexcept = 0;
    virtual Nanos SinceEpoch() const noexcept = 0;
    /// None if the thread is gone.
    virtual std::optional<Nanos> CpuTimeOf(pid_t tid) const noexcept = 0;

protected:
    ~Clock() = default;
};

class SystemClock final : public Clock {
public:
    Nanos Now() const noexcept override { return MonotonicNow(); }
    Nanos SinceEpoch() const noexcept override { return WallNow(); }
    std::optional<Nanos> CpuTimeOf(pid_t tid) const noexcept override {
        return tid > 0 ? ReadClock(CpuClockOf(tid)) : std::nullopt;
    }
};
inline constexpr SystemClock kSystemClock;

}  // namespace stackprinter::detail
