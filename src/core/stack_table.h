#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "core/arena.h"
#include "core/pages.h"
#include "core/stack_id.h"

namespace stackprinter::detail {

/// Stores each distinct stack once, sharing outer frames, within a fixed budget. Not thread-safe.
///
/// Nodes lie in one array, parents first. The new frames of a stack are appended side by side, so a node's
/// first child is usually the next node and is found with no hashing. Only the other children are in
/// the hash index, which grows in place. Frames are always compared, never just their hashes.
class StackTable {
public:
    /// A pc, a parent, and two index slots.
    static constexpr size_t kBytesPerNode = 20;

    /// A table of up to this size costs no system call.
    static constexpr size_t kSmallBytes = size_t{4} << 10;

    /// Maps `budgetBytes` once; only the part in use is resident. Throws std::bad_alloc.
    explicit StackTable(size_t budgetBytes);
    /// With the stacks of `smaller`, under the same ids.
    StackTable(size_t budgetBytes, const StackTable& smaller);

    /// `pcs` is innermost first. Returns none, and changes nothing, if the new frames do not fit.
    /// They are called from `outer`, which is also the result if there are none. Never allocates.
    std::optional<StackId> Insert(std::span<const uint64_t> pcs, StackId outer = kNoStack) noexcept;

    /// The stack's id, if all its frames are there.
    std::optional<StackId> Find(std::span<const uint64_t> pcs) const noexcept;

    /// Ids run from 1 to Size().
    uint32_t Size() const { return size_; }
    bool IsSmall() const { return memory_.Size() == 0; }
    uint64_t Pc(StackId node) const { return nodes_[Index(node) - 1].pc; }
    StackId Parent(StackId node) const { return StackId{nodes_[Index(node) - 1].parent}; }

    void Label(const char* name) const { memory_.Label(name); }

private:
    struct [[gnu::packed, gnu::aligned(4)]] Node {
        uint64_t pc;
        uint32_t parent;
    };
    struct Match {
        uint32_t node;
        size_t left;  // The inner frames that are not in the table.
    };

    Match LongestMatch(std::span<const uint64_t> pcs, uint32_t node) const;
    uint32_t* HomeSlot(uint32_t parent, uint64_t pc) const;
    uint32_t* SlotFor(uint32_t parent, uint64_t pc) const;
    void IndexLastNode();

    uint32_t capacity_;
    Vector<uint32_t> small_;  ///< One of these two holds the nodes and the slots.
    Pages memory_;
    Node* nodes_;
    uint32_t* slots_;
    uint32_t size_ = 0;
    uint32_t slotCount_;
    uint32_t indexed_ = 0;
};

}  // namespace stackprinter::detail
