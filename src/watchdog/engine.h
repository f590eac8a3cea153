#pragma once

#include "core/per_process.h"
#include "delivery/dispatcher.h"
#include "monitor/monitor.h"
#include "os/own_thread.h"

namespace stackprinter::detail {

/// A watchdog and its four threads. They share it with its Watchdog, so a thread that is stuck in a callback
/// or on a dead disk never outlives what it uses. Any thread may call any method but Stop.
class Engine {
public:
    /// Throws as Watchdog's constructor does.
    static std::shared_ptr<Engine> Start(const Options& options, Deliver deliver);
    Engine(const Options& options, Deliver deliver);

    /// Waits at most kShutdownWait for pending reports.
    void Stop();

    /// Throws std::logic_error in a forked child, and std::invalid_argument.
    Limits LimitsFor(Thresholds thresholds) const;
    /// A slot for the calling thread, which is made ready to be sampled. With `wait`, it returns once the
    /// monitor has opened the thread's files, after which the process may drop its privileges.
    std::shared_ptr<TaskSlot> AddSlot(SlotSetup setup, bool wait);
    bool Stopped() const { return setup_.closed; }

    bool Annotate(std::string_view key, std::string_view value) noexcept;
    Stats GetStats() const;

private:
    bool Inherited() const { return generation_ != ForkGeneration(); }
    void Launched();
    void RunMonitor(pid_t keeper);
    void RunKeeper();

    const uint32_t generation_ = ForkGeneration();
    MonitorSetup setup_;
    Dispatcher dispatcher_;
    OwnThread monitor_;
    OwnThread writer_;
    OwnThread delivery_;
    OwnThread keeper_;
    std::atomic<pid_t> deliveryTid_{0};
    std::atomic<bool> launched_{false};
    Bell launch_;
};

}  // namespace stackprinter::detail
