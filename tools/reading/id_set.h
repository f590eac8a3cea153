#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <set>

namespace stackprinter::detail {

/// Takes about a fifth of the memory of a std::set or std::unordered_set.
class IdSet {
public:
    bool Contains(uint64_t id) const {
        return recent_.contains(id) || std::binary_search(sorted_.begin(), sorted_.end(), id);
    }

    /// False if it was there.
    bool Insert(uint64_t id) {
        if (Contains(id)) {
            return false;
        }
        recent_.insert(id);
        // Merging at a fixed share of the size keeps the time for each id constant.
        if (recent_.size() > sorted_.size() / 32) {
            const auto middle = sorted_.insert(sorted_.end(), recent_.begin(), recent_.end());
            std::inplace_merge(sorted_.begin(), middle, sorted_.end());
            recent_.clear();
        }
        return true;
    }

    size_t Size() const { return sorted_.size() + recent_.size(); }

private:
    std::deque<uint64_t> sorted_;
    std::set<uint64_t> recent_;
};

}  // namespace stackprinter::detail
