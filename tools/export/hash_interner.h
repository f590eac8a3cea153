// As core's Interner, for the exporters' tables, which are asked about every frame of every report.
#pragma once

#include <boost/container_hash/hash.hpp>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace stackprinter::detail {

/// Numbers distinct keys from 0, in the order first seen.
template <class Key, class Hash = boost::hash<Key>>
class HashInterner {
public:
    /// The key's number, and whether the key is new. Only a new key is copied.
    template <class Like = Key>
    std::pair<uint32_t, bool> Add(const Like& key) {
        if (const auto found = numbers_.find(key); found != numbers_.end()) {
            return {found->second, false};
        }
        const auto number = static_cast<uint32_t>(numbers_.size());
        numbers_.emplace(key, number);
        return {number, true};
    }

private:
    std::unordered_map<Key, uint32_t, Hash, std::equal_to<>> numbers_;
};

struct TextHash : std::hash<std::string_view> {
    using is_transparent = void;
};
using TextInterner = HashInterner<std::string, TextHash>;

}  // namespace stackprinter::detail
