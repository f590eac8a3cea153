#pragma once

#include <array>
#include <chrono>
#include <cstdint>

#include <stackprinter/types.h>

namespace stackprinter {

/// A watchdog's figures since it was made, for metrics and liveness probes.
struct Stats {
    /// Outermost tasks that have ended. An Idle splits a task in two.
    uint64_t tasks = 0;
    /// Bucket 0 counts those under 1 ms, bucket n those from 2^(n-1) to under 2^n ms, and the last
    /// everything longer. Pauses of the process are included.
    std::array<uint64_t, 16> taskDurations{};
    /// The age of the oldest task that is open now, pauses included; 0 if there is none.
    std::chrono::microseconds longestOpenTask{0};

    uint64_t janks = 0;  ///< Suppressed ones included.
    uint64_t hangs = 0;
    /// The time in those janks and hangs, indexed by StallCause.
    std::array<std::chrono::microseconds, 6> stallTime{};

    uint64_t lostSamples = 0;
    /// Held back by the rate limit or because earlier reports still wait, or kept off the disk by a cap.
    uint64_t suppressedReports = 0;
    /// Not recorded, not written, or missed or thrown on by onReport.
    uint64_t failedReports = 0;
};

}  // namespace stackprinter
