#pragma once

#include "monitor/systemd_feeder.h"
#include "monitor/watched_thread.h"
#include "tasks/annotation_board.h"
#include "tasks/slot_registry.h"

namespace stackprinter::detail {

/// What the monitor shares with the program's threads, and what was made for it where malloc may be called.
struct MonitorSetup {
    explicit MonitorSetup(const Options& given);

    /// The monitor's next pass reports the tasks that have ended, and is its last. Any thread.
    void Close() {
        registry.Close();
        closed = true;
        doorbell->Summon();
    }

    const Options options;
    const Nanos createdAt = MonotonicNow();
    const TickClock clock = TickClock::Calibrate();
    const uint32_t cpuCount;
    const std::shared_ptr<Doorbell> doorbell = MakeShared<Doorbell>();
    SlotRegistry registry;
    AnnotationBoard annotations;
    LiveUnwinder unwinder;
    SystemdFeeder systemd;
    std::atomic<bool> closed{false};
};

/// The loop that finds stalls. It waits for nothing but the clock, takes no lock that the program can hold,
/// runs no user code and never calls malloc. Make it on the thread that runs it, which owns its descriptors.
class Monitor {
public:
    /// `witness` is a thread of ours that only sleeps.
    Monitor(MonitorSetup& setup, StallSink& sink, pid_t witness);

    /// Returns once the setup is closed, or the program's own threads have all exited.
    void Run();

private:
    /// What one pass over the threads found.
    struct Pass {
        bool active = false;
        bool hurried = false;
        bool hanging = false;
    };

    bool ExchangeSlots();
    Pass Scan(Nanos earliest, Nanos horizon);
    void Prefetch() const;
    Nanos Tick() const;

    MonitorSetup& setup_;
    PauseSensor pauses_;
    Vector<SampledTarget> targets_;
    const StallContext context_;
    Vector<Box<WatchedThread>> threads_;
    SlotRegistry::Slots done_;
};

}  // namespace stackprinter::detail
