#include "core/arena.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <random>
#include <thread>

#include "support/catch.h"
#include "support/child.h"

using namespace stackprinter::detail;

namespace {

// Returns whether every block was aligned, and kept its content.
bool ChurnArena(unsigned seed, int steps) {
    std::mt19937 random(seed);
    std::vector<std::string_view> blocks;
    bool sound = true;
    for (int step = 0; step < steps || !blocks.empty(); ++step) {
        if (step < steps && (blocks.empty() || random() % 2 == 0)) {
            const size_t size = 1 + random() % (size_t{1} << random() % 17);
            auto* block = static_cast<char*>(ArenaAllocate(size));
            sound &= reinterpret_cast<uintptr_t>(block) % std::min<size_t>(std::bit_floor(size), 64) == 0;
            std::memset(block, static_cast<int>(random()), size);
            blocks.emplace_back(block, size);
        } else {
            std::swap(blocks[random() % blocks.size()], blocks.back());
            const std::string_view block = blocks.back();
            blocks.pop_back();
            sound &= std::memcmp(block.data(), block.data() + 1, block.size() - 1) == 0;
            ArenaFree(const_cast<char*>(block.data()), block.size());
        }
        if (step % 1000 == 0) {
            TrimArena();
        }
    }
    return sound;
}

}  // namespace

TEST_CASE("the arena's blocks are aligned and never shared, on many threads") {
    std::atomic<int> sound{0};
    {
        std::vector<std::jthread> threads(4);
        for (unsigned seed = 0; seed < threads.size(); ++seed) {
            threads[seed] = std::jthread([&sound, seed] { sound += ChurnArena(seed, 10'000) ? 1 : 0; });
        }
    }
    CHECK(sound == 4);
}

TEST_CASE("the arena never calls malloc, and gives back what a burst took", "[no-sanitizer]") {
    std::vector<void*> blocks(20'000);
    const size_t heapBefore = mallinfo2().uordblks;
    for (void*& block : blocks) {
        block = std::memset(ArenaAllocate(200), 7, 200);
    }
    for (size_t index = 0; index < blocks.size(); ++index) {
        if (index != 12'345) {
            ArenaFree(blocks[index], 200);
        }
    }
    TrimArena();
    const size_t heapAfter = mallinfo2().uordblks;
    const auto mapped = [page = static_cast<uintptr_t>(getpagesize())](void* block) {
        return msync(reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(block) / page * page), 1,
                     MS_ASYNC) == 0;
    };
    CHECK(std::ranges::count_if(blocks, mapped) < 1000);
    CHECK(static_cast<char*>(blocks[12'345])[199] == 7);
    CHECK(heapAfter == heapBefore);
}

TEST_CASE("a thread that is held up inside the arena holds up no other, nor a forked child",
          "[no-sanitizer]") {
    static std::atomic<bool> held;
    std::signal(SIGUSR1, [](int) {
        for (held = true; held;) {
            usleep(100);
        }
    });
    std::jthread victim([](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
            ArenaFree(ArenaAllocate(64), 64);
        }
    });
    for (int round = 0; round < 40; ++round) {
        usleep(200);
        pthread_kill(victim.native_handle(), SIGUSR1);
        while (!held) {
            usleep(100);
        }
        void* block = ArenaAllocate(64);
        CHECK(testing::InChild([&] { ArenaFree(block, 64), MUST(ChurnArena(1, 50)); }) == 0);
        ArenaFree(block, 64);
        held = false;
    }
}
