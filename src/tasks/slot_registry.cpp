#include "tasks/slot_registry.h"

#include <cassert>

namespace stackprinter::detail {

uint64_t SlotRegistry::Add(const std::shared_ptr<TaskSlot>& slot) {
    const std::lock_guard lock(mutex_);
    if (closed_) {
        slot->Release();
        return 0;
    }
    fresh_.push_back(slot);
    slots_.push_back(slot);
    slot->Mute(muted_);
    const uint64_t ticket = ++added_;
    return muted_ ? 0 : ticket;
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

void SlotRegistry::Mute() {
    const std::lock_guard lock(mutex_);
    muted_ = true;
    for (const auto& slot : slots_) {
        slot->Mute(true);
    }
}

uint64_t SlotRegistry::Reissue() {
    const std::lock_guard lock(mutex_);
    fresh_ = slots_;
    muted_ = false;
    for (const auto& slot : slots_) {
        slot->Mute(false);
    }
    return ++added_;
}

bool SlotRegistry::TryExchange(Slots& done, Slots& fresh) {
    assert(fresh.empty());
    if (done.empty() && added_ == handedOver_) {
        return true;
    }
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) {
        return false;
    }
    for (const auto& slot : done) {
        slot->AddTo(retired_);
        std::erase(slots_, slot);
    }
    done.clear();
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
