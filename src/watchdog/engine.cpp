#include "watchdog/engine.h"

#include <unistd.h>

#include <stdexcept>

#include "sampler/signal_setup.h"
#include "tasks/this_thread.h"

namespace stackprinter::detail {
namespace {

constexpr Nanos kAdoptionWait =
    std::chrono::seconds(1);  // It takes microseconds, unless the monitor is starved.

}  // namespace

Engine::Engine(const Options& options, Deliver deliver)
    : setup_(options), dispatcher_(options, std::move(deliver)) {}

std::shared_ptr<Engine> Engine::Start(const Options& options, Deliver deliver) {
    ValidateOptions(options);
    auto engine = std::make_shared<Engine>(options, std::move(deliver));
    InstallSampleHandler(options.sampler);
    const pid_t keeper =
        engine->keeper_.Start("ke", DescriptorTable::kShared, [engine] { engine->RunKeeper(); });
    try {
        engine->writer_.Start("wr", DescriptorTable::kPrivate, [engine] { engine->dispatcher_.RunWriter(); });
        engine->deliveryTid_ = engine->delivery_.Start("cb", DescriptorTable::kShared,
                                                       [engine] { engine->dispatcher_.RunDelivery(); });
        engine->monitor_.Start("mo", DescriptorTable::kPrivate,
                               [engine, keeper] { engine->RunMonitor(keeper); });
    } catch (const std::exception&) {
        engine->dispatcher_.Close();
        engine->Launched();
        engine->Stop();
        throw;
    }
    engine->Launched();
    return engine;
}

void Engine::Launched() {
    launched_ = true;
    launch_.Ring();
}

void Engine::RunMonitor(pid_t keeper) {
    try {
        Monitor(setup_, dispatcher_, keeper).Run();
    } catch (const std::bad_alloc&) {
        dispatcher_.CountFailure();
    }
    setup_.Close();
    dispatcher_.Close();
}

// The keeper only sleeps, which makes it the monitor's witness to a stop. It ends last: so it is the one to
// destroy the user's callback, and if ours are the process's last threads, exit() runs where the program's
// descriptors are.
void Engine::RunKeeper() {
    launch_.WaitUntil(Nanos::max(), [this] { return launched_.load(); });
    for (OwnThread* thread : {&monitor_, &writer_, &delivery_}) {
        thread->Join(Nanos::max());
    }
}

void Engine::Stop() {
    if (Inherited()) {
        return;
    }
    setup_.Close();
    keeper_.Join(gettid() == deliveryTid_ ? Nanos(0) : MonotonicNow() + kShutdownWait);
    dispatcher_.Abandon();
}

Limits Engine::LimitsFor(Thresholds thresholds) const {
    if (Inherited()) {
        throw std::logic_error("stackprinter: this Watchdog was inherited through fork; make a new one");
    }
    ValidateThresholds(thresholds);
    return Limits{setup_.options.jankThreshold, setup_.options.hangThreshold}.With(thresholds);
}

std::shared_ptr<TaskSlot> Engine::AddSlot(SlotSetup setup, bool wait) {
    setup.tid = gettid();
    setup.bounds = PrepareThisThread(setup_.options.sampler);
    setup.name.resize(std::min(setup.name.size(), kMaxTaskName));
    auto slot = MakeShared<TaskSlot>(std::move(setup), setup_.clock, setup_.doorbell);
    const uint64_t ticket = setup_.registry.Add(slot);
    setup_.doorbell->Summon();
    if (wait) {
        setup_.registry.AwaitAdoption(ticket, MonotonicNow() + kAdoptionWait);
    }
    return slot;
}

bool Engine::Annotate(std::string_view key, std::string_view value) noexcept {
    return !Inherited() && setup_.annotations.Set(key, value);
}

Stats Engine::GetStats() const {
    if (Inherited()) {
        return {};
    }
    Stats stats = setup_.registry.TaskFigures();
    dispatcher_.AddFigures(stats);
    return stats;
}

}  // namespace stackprinter::detail
