#include "tasks/tick_clock.h"

#include "core/text.h"
#include "os/proc_files.h"

namespace stackprinter::detail {
namespace {

struct ClockPair {
    uint64_t ticks = 0;
    Nanos time{};
};

// Of several tries, the one that was least interrupted.
ClockPair ReadBothClocks() {
    ClockPair best;
    Nanos narrowest = Nanos::max();
    for (int attempt = 0; attempt < 8; ++attempt) {
        const Nanos before = MonotonicNow();
        const uint64_t ticks = arch::ReadCycleCounter();
        const Nanos width = MonotonicNow() - before;
        if (width < narrowest) {
            narrowest = width;
            best = {ticks, before + width / 2};
        }
    }
    return best;
}

}  // namespace

std::optional<Nanos> TickClock::SinceStamp(uint64_t stamp, uint64_t ticks) const noexcept {
    const bool ofCounter = stamp % 2 != 0;
    if (stamp == 0 || (ofCounter && !useCounter_)) {
        return std::nullopt;
    }
    if (ofCounter || !useCounter_) {
        return Between(stamp, ticks);
    }
    return std::max(time_->Now() - Between(ticks, Now()) - Nanos(stamp), Nanos(0));
}

TickClock TickClock::Calibrate() {
    const String text = ReadSmallFile("/sys/devices/system/clocksource/clocksource0/current_clocksource");
    std::string_view source = text;
    TickClock clock(kSystemClock);
    if (TakeLine(source) != arch::kCycleClockSource) {
        return clock;
    }
    const ClockPair first = ReadBothClocks();
    ClockPair last = first;
    while (last.time - first.time < std::chrono::microseconds(200)) {
        last = ReadBothClocks();
    }
    clock.useCounter_ = true;
    counterInUse_ = true;
    clock.ticksPerMillisecond_ = static_cast<uint64_t>(static_cast<double>(last.ticks - first.ticks) * 1e6 /
                                                       static_cast<double>((last.time - first.time).count()));
    return clock;
}

}  // namespace stackprinter::detail
