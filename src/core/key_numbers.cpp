#include "core/key_numbers.h"

#include <bit>

namespace stackprinter::detail {

KeyNumbers::KeyNumbers(size_t expectedKeys) {
    MakeRoom(std::bit_ceil(expectedKeys + 1));
}

std::pair<uint32_t, bool> KeyNumbers::Add(uint64_t key) {
    if (count_ == keys_.size()) {
        MakeRoom(2 * keys_.size());
    }
    uint32_t& slot = SlotOf(key);
    const bool added = slot == 0;
    if (added) {
        keys_[count_] = key;
        slot = ++count_;
    }
    return {slot - 1, added};
}

uint32_t& KeyNumbers::SlotOf(uint64_t key) {
    // The top bits of the product depend on every bit of the key.
    constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    const size_t mask = slots_.size() - 1;
    size_t at = key * kGoldenRatio >> std::countl_zero(mask);
    while (slots_[at] != 0 && keys_[slots_[at] - 1] != key) {
        at = (at + 1) & mask;
    }
    return slots_[at];
}

[[gnu::cold]] void KeyNumbers::MakeRoom(size_t keys) {
    keys_.resize(keys);
    slots_ = std::vector<uint32_t>(2 * keys);
    for (uint32_t number = 0; number < count_; ++number) {
        SlotOf(keys_[number]) = number + 1;
    }
}

}  // namespace stackprinter::detail
