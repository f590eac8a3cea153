#include "core/stack_table.h"

#include <algorithm>

namespace stackprinter::detail {
namespace {

constexpr size_t kMaxNodes = size_t{1} << 30;  // Twice this many slots still count in 32 bits.
constexpr uint32_t kFirstSlotCount = 1024;

}  // namespace

StackTable::StackTable(size_t budgetBytes)
    : capacity_(static_cast<uint32_t>(std::min(budgetBytes / kBytesPerNode, kMaxNodes))),
      small_(budgetBytes <= kSmallBytes ? capacity_ * kBytesPerNode / sizeof(uint32_t) : 0),
      memory_(small_.empty() ? Pages(std::max<size_t>(capacity_ * kBytesPerNode, 1)) : Pages()),
      nodes_(small_.empty() ? memory_.Data<Node>() : reinterpret_cast<Node*>(small_.data())),
      slots_(reinterpret_cast<uint32_t*>(nodes_ + capacity_)),
      slotCount_(std::min(kFirstSlotCount, 2 * capacity_)) {}

StackTable::StackTable(size_t budgetBytes, const StackTable& smaller) : StackTable(budgetBytes) {
    for (uint32_t id = 1; id <= smaller.size_; ++id) {
        const uint64_t pc = smaller.Pc(StackId{id});
        Insert({&pc, 1}, smaller.Parent(StackId{id}));
    }
}

inline uint32_t* StackTable::HomeSlot(uint32_t parent, uint64_t pc) const {
    const uint64_t hash = (pc ^ (pc >> 29)) * 0xc2b2ae3d27d4eb4fULL + parent * 0x9e3779b97f4a7c15ULL;
    return slots_ + (((hash >> 32) * slotCount_) >> 32);
}

// The slot that holds this child, or the empty one where it belongs. The index is at most half full.
inline uint32_t* StackTable::SlotFor(uint32_t parent, uint64_t pc) const {
    uint32_t* slot = HomeSlot(parent, pc);
    while (*slot != 0 && (nodes_[*slot - 1].pc != pc || nodes_[*slot - 1].parent != parent)) {
        slot = slot + 1 == slots_ + slotCount_ ? slots_ : slot + 1;
    }
    return slot;
}

void StackTable::IndexLastNode() {
    uint32_t first = size_;
    if (++indexed_ > slotCount_ / 4 && slotCount_ < 2 * capacity_) {
        std::fill_n(slots_, slotCount_, 0);
        slotCount_ = std::min(slotCount_, capacity_) * 2;
        first = 1;
    }
    for (uint32_t id = first; id <= size_; ++id) {
        if (nodes_[id - 1].parent != id - 1) {
            *SlotFor(nodes_[id - 1].parent, nodes_[id - 1].pc) = id;
        }
    }
}

StackTable::Match StackTable::LongestMatch(std::span<const uint64_t> pcs, uint32_t node) const {
    size_t left = pcs.size();
    while (size_ > 0) {
        const size_t least = left - std::min<size_t>(left, size_ - node);
        for (const Node* next = nodes_ + node;
             left > least && next->pc == pcs[left - 1] && next->parent == node; ++next) {
            ++node;
            --left;
        }
        const uint32_t child = left > 0 ? *SlotFor(node, pcs[left - 1]) : 0;
        if (child == 0) {
            break;
        }
        node = child;
        --left;
        // The next frame is either at another fork or along this run: fetch for both at once.
        __builtin_prefetch(HomeSlot(node, pcs[left > 0 ? left - 1 : 0]));
#pragma GCC unroll 4
        for (size_t quarters = 1; quarters <= 4; ++quarters) {
            __builtin_prefetch(nodes_ + std::min<size_t>(node + left * quarters / 4, size_) - 1);
        }
    }
    return {node, left};
}

std::optional<StackId> StackTable::Find(std::span<const uint64_t> pcs) const noexcept {
    // One fetch for each cache line, in the order of use.
    for (size_t i = 0; i < pcs.size(); i += 8) {
        __builtin_prefetch(&pcs[pcs.size() - 1 - i]);
    }
    const auto [node, left] = LongestMatch(pcs, 0);
    return left == 0 ? std::optional(StackId{node}) : std::nullopt;
}

std::optional<StackId> StackTable::Insert(std::span<const uint64_t> pcs, StackId outer) noexcept {
    auto [node, left] = LongestMatch(pcs, Index(outer));
    if (left > capacity_ - size_) {
        return std::nullopt;
    }
    for (; left > 0; --left) {
        nodes_[size_].pc = pcs[left - 1];
        nodes_[size_].parent = node;
        if (node != size_++) {
            IndexLastNode();
        }
        node = size_;
    }
    return StackId{node};
}

}  // namespace stackprinter::detail
