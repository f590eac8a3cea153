#include "monitor/monitor.h"

#include <sys/sysinfo.h>

#include <algorithm>

#include "os/own_thread.h"

namespace stackprinter::detail {
namespace {

// Waking a parked monitor costs the waker a system call, so it stays up between the frames of a busy loop.
constexpr Nanos kQuietBeforeParking = std::chrono::milliseconds(50);
// Even when parked it wakes this often, to see whether the program has finished.
constexpr Nanos kLongestSleep = std::chrono::seconds(2);
// A task begins this much, at most, before it rings; more only if it is preempted right there.
constexpr Nanos kRingDelay = std::chrono::microseconds(100);

Options WithoutCallback(Options options) {
    options.onReport = nullptr;
    return options;
}

}  // namespace

MonitorSetup::MonitorSetup(const Options& given)
    : options(WithoutCallback(given)),
      cpuCount(given.perfCounters ? static_cast<uint32_t>(get_nprocs_conf()) : 0),
      unwinder(given.sampler.maxStackBytes),
      systemd(given.feedSystemdWatchdog) {}

Monitor::Monitor(MonitorSetup& setup, StallSink& sink, pid_t witness)
    : setup_(setup), pauses_(witness), context_{setup.options,
                                                {setup.options.sampler, setup.unwinder, pauses_},
                                                targets_,
                                                setup.annotations,
                                                sink,
                                                setup.createdAt + setup.options.startupGrace} {
    setup.unwinder.space.Survey();
}

bool Monitor::ExchangeSlots() {
    SlotRegistry::Slots fresh;
    const bool exchanged = setup_.registry.TryExchange(done_, fresh);
    for (const auto& slot : fresh) {
        threads_.push_back(MakeBox<WatchedThread>(slot, context_, setup_.clock, setup_.cpuCount));
        targets_.push_back(threads_.back()->Target());
        targets_.back().name = slot->Setup().name;
    }
    setup_.registry.Adopted();
    return exchanged;
}

// After each sleep every slot is a cache miss and a TLB miss. Asking for them all at once overlaps those.
void Monitor::Prefetch() const {
    for (const SampledTarget& target : targets_) {
        __builtin_prefetch(target.label.get());
        __builtin_prefetch(reinterpret_cast<const char*>(target.label.get()) + 64);
    }
    for (const Box<WatchedThread>& thread : threads_) {
        __builtin_prefetch(thread.get());
    }
}

Nanos Monitor::Tick() const {
    Nanos shortest = threads_.empty() ? setup_.options.jankThreshold : Nanos::max();
    for (const Box<WatchedThread>& thread : threads_) {
        shortest = std::min(shortest, thread->Slot()->ShortestThreshold());
    }
    return std::min(IntervalFor(shortest, setup_.options.sampleInterval), kLongestSleep);
}

Monitor::Pass Monitor::Scan(Nanos earliest, Nanos horizon) {
    Pass pass;
    for (Box<WatchedThread>& thread : threads_) {
        const WatchedThread::Status status = thread->Scan(earliest, horizon);
        pass = {pass.active || status.active, pass.hurried || status.hurried, pass.hanging || status.hanging};
        if (status.over) {
            done_.push_back(thread->Slot());
            std::erase_if(targets_,
                          [&](const SampledTarget& target) { return target.label == done_.back(); });
            thread.reset();
        }
    }
    std::erase(threads_, nullptr);
    return pass;
}

void Monitor::Run() {
    Doorbell& doorbell = *setup_.doorbell;
    Nanos earliest = setup_.createdAt;
    Nanos lastActive = earliest;
    Nanos lastRollCall = earliest;
    for (;;) {
        const Nanos now = MonotonicNow();
        if (now - lastRollCall >= kLongestSleep / 2) {
            lastRollCall = now;
            if (OnlyOwnThreadsRemain()) {
                setup_.Close();
            }
        }
        const bool last = setup_.closed;
        const bool exchanged = ExchangeSlots();
        Prefetch();
        const Nanos tick = Tick();
        const Pass pass = Scan(std::exchange(earliest, now), now + tick / 2);
        const Nanos nextFeed = setup_.systemd.Feed(now, !pass.hanging);
        if (last && exchanged) {
            break;
        }

        lastActive = pass.active || !exchanged || !done_.empty() ? now : lastActive;
        const bool quiet = now - lastActive >= kQuietBeforeParking;
        if (!quiet) {
            doorbell.StayAwake();
        }
        const bool parked = quiet && doorbell.Doze();
        const Nanos period = parked ? kLongestSleep : (pass.hurried || !exchanged ? kShortestInterval : tick);
        // However much there is to sample, part of each tick is left to the program.
        const Nanos deadline = std::min(std::max(now + period, MonotonicNow() + period / 4), nextFeed);
        pauses_.WhileAwake();  // After the deadline is set, or a pause just before that would go unseen.
        const Nanos due = doorbell.Sleep(deadline, parked);
        pauses_.AfterSleep(due);
        earliest = parked ? std::max(earliest, std::min(due, MonotonicNow()) - kRingDelay) : earliest;
    }
}

}  // namespace stackprinter::detail
