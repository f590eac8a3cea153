#include <stdexcept>

#include "tasks/this_thread.h"
#include "watchdog/watch.h"

namespace stackprinter::detail {
namespace {

class OwnTaskWatch final : public Watch {
public:
    OwnTaskWatch(Engine& engine, SlotSetup setup) : slot_(engine.AddSlot(std::move(setup), true)) {
        AttachToThisThread(slot_);
    }
    ~OwnTaskWatch() override {
        slot_->Release();
        DetachFromThisThread(*slot_);
    }

private:
    const std::shared_ptr<TaskSlot> slot_;
};

}  // namespace

std::unique_ptr<Watch> WatchOwnTasks(Engine& engine, std::string_view name, Thresholds thresholds) {
    const Limits limits = engine.LimitsFor(thresholds);
    if (ThisThreadIsWatched()) {
        throw std::logic_error("stackprinter: this thread is watched already");
    }
    return std::make_unique<OwnTaskWatch>(engine, SlotSetup{.name = String(name), .limits = limits});
}

}  // namespace stackprinter::detail
