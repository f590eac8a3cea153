// How much is reported. Pure functions of the times that they are given.
#pragma once

#include "core/report_data.h"

namespace stackprinter::detail {

/// Holds janks to a rate.
class JankLimiter {
public:
    /// 0 is no limit.
    explicit JankLimiter(uint32_t perMinute) : perMinute_(perMinute) {}

    /// Beyond the rate, only a jank twice as long as any admitted in the last minute passes.
    bool Admit(Nanos now, Nanos duration);

private:
    struct Admitted {
        Nanos time;
        Nanos duration;
    };

    const uint32_t perMinute_;
    Deque<Admitted> admitted_;
};

/// Holds the bytes written in any 24 hours to a cap, of which janks may use three quarters.
class DailyBudget {
public:
    /// 0 is no cap.
    explicit DailyBudget(uint64_t bytes) : cap_(bytes) {}

    bool Allows(Nanos now, StallKind kind, uint64_t bytes) const;
    void Spend(Nanos now, uint64_t bytes);

private:
    struct Hour {
        int64_t number = 0;
        uint64_t bytes = 0;
    };

    const uint64_t cap_;
    std::array<Hour, 25> hours_{};  // Any 24 hours touch at most 25 of the clock's.
};

}  // namespace stackprinter::detail
