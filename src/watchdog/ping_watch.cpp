// A ping is a task that our thread opens and the executor's closes, in a slot of the thread that last
// answered.
#include <unistd.h>

#include <stdexcept>

#include "core/text.h"
#include "watchdog/watch.h"

namespace stackprinter::detail {
namespace {

constexpr Nanos kStopCheckPeriod = std::chrono::seconds(1);

class Pinger : public std::enable_shared_from_this<Pinger> {
public:
    Pinger(std::shared_ptr<Engine> engine, SlotSetup setup, PostCallback post, Nanos period)
        : engine_(std::move(engine)), setup_(std::move(setup)), post_(std::move(post)), period_(period) {}

    void Run() {
        do {
            RunUserCode([this] { Send(); });  // If post throws, the ping is dropped.
        } while (Await(Nanos::max(), [&] { return !outstanding_; }) &&
                 Await(MonotonicNow() + period_, [] { return false; }));
    }

    void Stop() {
        if (generation_ != ForkGeneration()) {
            return;
        }
        const std::lock_guard lock(mutex_);
        stopped_ = true;
        if (slot_ != nullptr) {
            slot_->Release();
        }
        bell_.Ring();
    }

private:
    // One ping. If the executor drops it without running it, nobody is stalled, and the next is sent.
    struct Ping {
        ~Ping() {
            if (const auto owner = pinger.lock(); owner != nullptr && !answered) {
                owner->Settle(false);
            }
        }
        std::weak_ptr<Pinger> pinger;
        std::atomic<bool> answered{false};
    };

    // Returns false once the watch or the watchdog has ended.
    template <class Done>
    bool Await(Nanos deadline, Done done) {
        const auto ended = [&] { return stopped_ || engine_->Stopped(); };
        while (!bell_.WaitUntil(std::min(deadline, MonotonicNow() + kStopCheckPeriod), [&] {
            return ended() || done();
        }) && MonotonicNow() < deadline) {
        }
        return !ended();
    }

    void Send() {
        auto ping = std::make_shared<Ping>();
        ping->pinger = weak_from_this();
        {
            const std::lock_guard lock(mutex_);
            outstanding_ = true;
            token_ = slot_ != nullptr ? slot_->Begin("ping") : 0;
        }
        post_([ping] {
            if (const auto owner = ping->pinger.lock(); owner != nullptr && !ping->answered.exchange(true)) {
                owner->Settle(true);
            }
        });
    }

    void Settle(bool answered) noexcept {
        if (generation_ != ForkGeneration()) {
            return;
        }
        const std::lock_guard lock(mutex_);
        if (slot_ != nullptr && answered) {
            slot_->End(token_);
        }
        if (slot_ != nullptr && (!answered || slot_->Setup().tid != gettid())) {
            std::exchange(slot_, nullptr)->Release();
        }
        try {
            if (slot_ == nullptr && answered && !stopped_) {
                slot_ = engine_->AddSlot(setup_, false);
            }
        } catch (const std::exception&) {
            // The executor must not see our failure. The next answer tries again.
        }
        outstanding_ = false;
        bell_.Ring();
    }

    const std::shared_ptr<Engine> engine_;
    const SlotSetup setup_;
    const PostCallback post_;
    const Nanos period_;
    const uint32_t generation_ = ForkGeneration();
    std::mutex mutex_;  ///< Makes our thread and the executor's one writer of the slot.
    std::shared_ptr<TaskSlot> slot_;
    uint64_t token_ = 0;
    std::atomic<bool> outstanding_{false};
    std::atomic<bool> stopped_{false};
    Bell bell_;
};

class PingWatch final : public Watch {
public:
    explicit PingWatch(const std::shared_ptr<Pinger>& pinger) : pinger_(pinger) {
        thread_.Start("pi", DescriptorTable::kShared, [pinger] { pinger->Run(); });
    }
    ~PingWatch() override {
        pinger_->Stop();
        thread_.Join(MonotonicNow() + kShutdownWait);
    }

private:
    const std::shared_ptr<Pinger> pinger_;
    OwnThread thread_;
};

}  // namespace

std::unique_ptr<Watch> WatchByPing(const std::shared_ptr<Engine>& engine, std::string_view name,
                                   PostCallback post, std::chrono::microseconds period,
                                   Thresholds thresholds) {
    SlotSetup setup{.name = String(name), .limits = engine->LimitsFor(thresholds)};
    ValidateInterval(period, "period");
    if (!post) {
        throw std::invalid_argument("stackprinter: post must be a function");
    }
    setup.note = Format("This stall is timed from a ping, and may have begun up to {} ms earlier.",
                        std::chrono::ceil<std::chrono::milliseconds>(period).count());
    return std::make_unique<PingWatch>(
        std::make_shared<Pinger>(engine, std::move(setup), std::move(post), period));
}

}  // namespace stackprinter::detail
