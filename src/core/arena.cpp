#include "core/arena.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cassert>
#include <new>
#include <span>

#include "core/hand_off.h"
#include "core/pages.h"

namespace stackprinter::detail {
namespace {

// Sizes round up to a power of two. Larger blocks are mappings of their own, so that the memory of a
// big report goes back to the system.
constexpr size_t kSmallestBlock = 16;
constexpr size_t kLargestBlock = size_t{32} << 10;
constexpr size_t kSlabBytes = size_t{64}
                              << 10;  // The largest page size, so that any slab can be unmapped alone.
static_assert(kSlabBytes % kLargestBlock == 0);
constexpr size_t kCacheLine = 64;

struct FreeBlock {
    FreeBlock* next;
};

// One size. Each has its own slab, which keeps blocks aligned; only the pages in use are resident.
struct SizeClass {
    FreeBlock* free = nullptr;
    char* unused = nullptr;
    char* slabEnd = nullptr;
};

// No thread ever waits for a shard. One that is taken is passed over, since its holder may be a thread of the
// program that is starved or sits in a signal handler. Without contention only the first holds anything.
struct Shard {
    std::atomic<bool> taken{false};
    SizeClass blocks;
};
constexpr size_t kShards = 8;
using Arena = std::array<std::array<Shard, kShards>, std::bit_width(kLargestBlock)>;

constinit Arena gArena;
constinit bool gUseMalloc = false;

[[gnu::constructor]] void ResetArenaInForkedChildren() {
    pthread_atfork(nullptr, nullptr, [] { new (&gArena) Arena(); });
}

size_t BlockSize(size_t bytes) {
    return std::bit_ceil(std::max(bytes, kSmallestBlock));
}

// Calls `use` with each shard that is free to take, until it returns true. Returns whether it did.
template <class Use>
bool WithShards(size_t blockSize, Use use) {
    for (Shard& shard : gArena[static_cast<size_t>(std::countr_zero(blockSize))]) {
        if (!shard.taken.exchange(true, std::memory_order_acquire)) {
            MarkHandOff();
            const bool done = use(shard.blocks);
            shard.taken.store(false, std::memory_order_release);
            if (done) {
                return true;
            }
        }
    }
    return false;
}

// Unmaps the pages that runs of free blocks cover, where that is worth a system call and a hole in the
// mappings. Returns the blocks that are left.
FreeBlock* UnmapRuns(std::span<char*> blocks, size_t size) {
    const auto page = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
    std::ranges::sort(blocks);
    FreeBlock* left = nullptr;
    for (size_t first = 0, end = 0; first < blocks.size(); first = end) {
        end = first + 1;
        while (end < blocks.size() && blocks[end] == blocks[end - 1] + size) {
            ++end;
        }
        const uintptr_t from = (reinterpret_cast<uintptr_t>(blocks[first]) + page - 1) / page * page;
        const uintptr_t to = reinterpret_cast<uintptr_t>(blocks[end - 1] + size) / page * page;
        const bool unmapped =
            to >= from + kSlabBytes / 4 && munmap(reinterpret_cast<void*>(from), to - from) == 0;
        for (char* block : blocks.subspan(first, end - first)) {
            const auto address = reinterpret_cast<uintptr_t>(block);
            if (!unmapped || address < from || address >= to) {
                left = new (block) FreeBlock{left};
            }
        }
    }
    return left;
}

void TrimBlocks(SizeClass& blocks, size_t size) {
    size_t count = 0;
    for (const FreeBlock* block = blocks.free; block != nullptr; block = block->next) {
        ++count;
    }
    if (count * size < 2 * kSlabBytes) {
        return;
    }
    const Pages room(count * sizeof(char*));
    const std::span list(room.Data<char*>(), count);
    for (char*& entry : list) {
        entry = reinterpret_cast<char*>(std::exchange(blocks.free, blocks.free->next));
    }
    blocks.free = UnmapRuns(list, size);
}

}  // namespace

void TrimArena() {
    for (size_t size = kSmallestBlock; size <= kLargestBlock; size *= 2) {
        WithShards(size, [size](SizeClass& blocks) noexcept {
            try {
                TrimBlocks(blocks, size);
            } catch (const std::bad_alloc&) {
                return true;  // There is no memory to sort in.
            }
            return false;
        });
    }
}

void* ArenaAllocate(size_t bytes) {
    if (gUseMalloc) {
        // An aligned block costs several times more, and only a type of such a size can need one.
        return bytes % kCacheLine == 0 ? ::operator new(bytes, std::align_val_t{kCacheLine})
                                       : ::operator new(bytes);
    }
    if (bytes > kLargestBlock) {
        return Pages(bytes).Release();
    }
    const size_t size = BlockSize(bytes);
    void* block = nullptr;
    const auto reuse = [&](SizeClass& blocks) {
        block = blocks.free != nullptr ? std::exchange(blocks.free, blocks.free->next) : nullptr;
        return block != nullptr;
    };
    Pages slab;
    const auto carve = [&](SizeClass& blocks) {
        if (blocks.unused == blocks.slabEnd && slab.Size() != 0) {
            blocks.unused = static_cast<char*>(slab.Release());
            blocks.slabEnd = blocks.unused + kSlabBytes;
        }
        block =
            blocks.unused != blocks.slabEnd ? std::exchange(blocks.unused, blocks.unused + size) : nullptr;
        return block != nullptr;
    };
    while (!WithShards(size, reuse) && !WithShards(size, carve)) {
        slab = Pages(kSlabBytes);  // With no shard taken: mmap can wait for the kernel's memory-map lock.
    }
    assert(reinterpret_cast<uintptr_t>(block) % std::min<size_t>(size, 64) == 0);
    return block;
}

void ArenaFree(void* block, size_t bytes) noexcept {
    if (gUseMalloc && bytes % kCacheLine == 0) {
        ::operator delete(block, std::align_val_t{kCacheLine});
    } else if (gUseMalloc) {
        ::operator delete(block);
    } else if (bytes > kLargestBlock) {
        munmap(block, bytes);
    } else {
        const auto keep = [&](SizeClass& blocks) {
            blocks.free = new (block) FreeBlock{blocks.free};
            return true;
        };
        while (!WithShards(BlockSize(bytes), keep)) {
            sched_yield();
        }
    }
}

void UseMallocForArena() noexcept {
    gUseMalloc = true;
}

}  // namespace stackprinter::detail
