#include "tasks/slot_registry.h"

namespace stackprinter::detail {

uint64_t SlotRegistry::Add(const std::shared_ptr<TaskSlot>& slot) {
    const std::lock_guard lock(mutex_);
    if (closed_) {
        slot->Release();
        return 0;
    }
    fresh_.push_back(slot);
    slots_.push_back(slot);
    return ++added_;
}

void SlotRegistry::AwaitAdoption(uint64_t ticket, Nanos deadline) {
    bell_.WaitUntil(deadline, [&] { return adopted_ >= ticket; });
}

Stats SlotRegistry::TaskFigures() const {
    const std::lock_guard lock(mutex_);
    Stats stats = retired_;
    for (const auto& slot : slots_) {
        slot->AddTo(stats);
    }
    return stats;
}

void SlotRegistry::Close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    for (const auto& slot : slots_) {
        slot->Release();
    }
}

bool SlotRegistry::TryExchange(Slots& done, Slots& fresh) {
    if (done.empty() && added_ == handedOver_) {
        return true;
    }
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) {
        return false;
    }
    for (const auto& slot : std::exchange(done, {})) {
        slot->AddTo(retired_);
        std::erase(slots_, slot);
    }
    fresh = std::exchange(fresh_, {});
    handedOver_ = added_;
    return true;
}

void SlotRegistry::Adopted() {
    if (adopted_.exchange(handedOver_) != handedOver_) {
        bell_.Ring();
    }
}

}  // namespace stackprinter::detail
