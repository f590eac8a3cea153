#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace stackprinter::detail {

/// Numbers distinct integers from 0, in the order first seen. Unlike Interner it calls malloc, but only to
/// grow, and not for each key. Not thread-safe.
class KeyNumbers {
public:
    explicit KeyNumbers(size_t expectedKeys = 0);

    /// The key's number, and whether the key is new.
    std::pair<uint32_t, bool> Add(uint64_t key);
    std::pair<uint32_t, bool> Add(uint32_t high, uint32_t low) { return Add(uint64_t{high} << 32U | low); }

private:
    uint32_t& SlotOf(uint64_t key);
    void MakeRoom(size_t keys);

    std::vector<uint64_t> keys_;   // By number. Those from `count_` on are unused.
    std::vector<uint32_t> slots_;  // A hash table of numbers plus one, at most half full.
    uint32_t count_ = 0;
};

}  // namespace stackprinter::detail
