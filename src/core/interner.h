#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "core/arena.h"

namespace stackprinter::detail {

/// Numbers distinct keys from 0, in the order first seen. Never calls malloc. Not thread-safe.
/// Use either Add or AddTo on one object, and AddTo always with the same list.
template <class Key>
class Interner {
public:
    /// The key's number, and whether the key is new.
    std::pair<size_t, bool> Add(const Key& key) {
        const auto [place, added] = numbers_.try_emplace(key, numbers_.size());
        return {place->second, added};
    }

    std::optional<size_t> Find(const Key& key) const {
        const auto place = numbers_.find(key);
        return place != numbers_.end() ? std::optional(place->second) : std::nullopt;
    }

    /// The index in `list` of the key's item, which is appended if the key is new.
    template <class Item>
    uint32_t AddTo(Vector<Item>& list, const Key& key, const Item& item) {
        auto place = numbers_.lower_bound(key);
        if (place == numbers_.end() || key < place->first) {
            list.push_back(item);  // First, so that running out of memory leaves no key without its item.
            place = numbers_.emplace_hint(place, key, list.size() - 1);
        }
        return static_cast<uint32_t>(place->second);
    }

    /// The same for an item that is its own key. None if it is new and the list has `limit` items.
    std::optional<uint32_t> AddTo(Vector<Key>& list, const Key& item, size_t limit) {
        if (list.size() >= limit && !numbers_.contains(item)) {
            return std::nullopt;
        }
        return AddTo(list, item, item);
    }

private:
    Map<Key, size_t> numbers_;
};

}  // namespace stackprinter::detail
