// What makes a stack hard on aarch64: a return address that stays in a register, signed return addresses, and
// frames that hold SVE vectors.
#include <linux/futex.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/auxv.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <cstring>

#include "api/snapshot_access.h"
#include "sampler/arch/cpu.h"
#include "support/catch.h"
#include "support/child.h"
#include "support/live.h"

using namespace testing;

using Chain = void(void (*)(), std::vector<uintptr_t>&);
namespace O0 {
Chain Outer;
}
namespace O2 {
Chain Outer;
}
namespace O2_no_frame_pointer {
Chain Outer;
}
namespace O2_sve {
Chain Outer;
void SpinInLeaf(std::atomic<uintptr_t>& returnAddress, const std::atomic<bool>& stop);
}  // namespace O2_sve

namespace {

// A thread that runs a chain, and then waits for as long as the process lives.
class Waiter {
public:
    Waiter(Chain* chain, void (*wait)(), int vectorBytes = 0) {
        Thread thread([=, this] {
            MUST(vectorBytes == 0 || prctl(PR_SVE_SET_VL, vectorBytes) >= 0);
            chain(wait, callers_);
        });
        thread.Detach();
        tid_ = thread.Tid();
    }

    pid_t Tid() const { return tid_; }

    bool HasEveryCaller(const sp::StackTrace& trace) const {
        const auto intoCall = [](uintptr_t pc, uintptr_t caller) { return pc + 1 == caller; };
        return callers_.size() == 3 && std::search(trace.pcs.begin(), trace.pcs.end(), callers_.rbegin(),
                                                   callers_.rend(), intoCall) != trace.pcs.end();
    }

    // Live, and from a snapshot.
    void CheckWhole() const {
        const sp::StackTrace live = sp::GetStackTrace(tid_);
        CHECK(live.end == sp::StackEnd::kComplete);
        CHECK(HasEveryCaller(live));
        const sp::StackTrace offline = sp::SnapshotUnwinder().Unwind(sp::Snapshot::Capture(tid_));
        CHECK(offline.end == sp::StackEnd::kComplete);
        CHECK(HasEveryCaller(offline));
    }

private:
    pid_t tid_ = 0;
    std::vector<uintptr_t> callers_;  // Outermost first.
};

void SleepLong() {
    usleep(1'000'000'000);
}

void ReadEmptyPipe() {
    Pipe().Receive();
}

void WaitInEpoll() {
    epoll_event event;
    epoll_wait(epoll_create1(0), &event, 1, -1);
}

void WaitOnSemaphore() {
    sem_t never;
    sem_init(&never, 0, 0);
    sem_wait(&never);
}

void LockTwice() {
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&mutex);
    pthread_mutex_lock(&mutex);
}

void WaitOnCondition() {
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&mutex);
    pthread_cond_wait(&never, &mutex);
}

void WaitInRawCall() {
    int word = 0;
    syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, nullptr);
}

bool IsIn(void (*function)(), uintptr_t pc) {
    return pc - reinterpret_cast<uintptr_t>(function) < 64;
}

// The snapshot as a kernel with addresses of `bits` bits would have made it, every return address signed.
sp::Snapshot Narrowed(const sp::Snapshot& snapshot, int bits) {
    const uint64_t kept = (uint64_t{1} << bits) - 1;
    const uint64_t signature = ((uint64_t{1} << 55) - 1) & ~kept;
    const spd::SnapshotData& wide = spd::SnapshotAccess::Data(snapshot);
    spd::SnapshotData narrow = wide;
    for (size_t offset = 0; offset + 8 <= wide.stack.size(); offset += 8) {
        uint64_t word = 0;
        wide.View().Load(wide.stackAddress + offset, word);
        const uint64_t address = word & spd::arch::OwnCodeAddressMask();
        const bool isCode = std::ranges::any_of(
            wide.modules, [&](const spd::Module& each) { return each.Contains(address); });
        word = (word & kept) | (isCode ? signature : 0);
        std::memcpy(narrow.stack.data() + offset, &word, sizeof word);
    }
    for (spd::Module& module : narrow.modules) {
        module.start &= kept;
        module.end &= kept;
        module.bias &= kept;
    }
    for (uint64_t& value : narrow.registers.values) {
        value &= kept;
    }
    narrow.stackAddress &= kept;
    return spd::SnapshotAccess::Make(narrow);
}

void RequireSve() {
    if ((getauxval(AT_HWCAP) & HWCAP_SVE) == 0) {
        Skip("this CPU has no SVE");
    }
}

}  // namespace

TEST_CASE("a blocked thread has its whole stack, from its sp and pc alone") {
    struct Wait {
        long number;
        void (*wait)();
    };
    const std::array<Wait, 8> waits{{{SYS_clock_nanosleep, SleepLong},
                                     {SYS_ppoll, [] { poll(nullptr, 0, -1); }},
                                     {SYS_pselect6, [] { select(0, nullptr, nullptr, nullptr, nullptr); }},
                                     {SYS_epoll_pwait, WaitInEpoll},
                                     {SYS_read, ReadEmptyPipe},
                                     {SYS_futex, WaitOnSemaphore},
                                     {SYS_futex, LockTwice},
                                     {SYS_futex, WaitOnCondition}}};
    Chain* const chain = GENERATE(&O0::Outer, &O2::Outer, &O2_no_frame_pointer::Outer);
    for (const Wait& wait : waits) {
        INFO("wait " << &wait - waits.data());
        const Waiter waiter(chain, wait.wait);
        AwaitBlockedIn(waiter.Tid(), wait.number);
        waiter.CheckWhole();
    }
}

TEST_CASE("the caller of syscall() is found through the linker's stubs") {
    const Waiter waiter(O2::Outer, [] { WaitInRawCall(); });
    AwaitBlockedIn(waiter.Tid(), SYS_futex);
    const sp::StackTrace trace = sp::GetStackTrace(waiter.Tid());
    CHECK(trace.end == sp::StackEnd::kComplete);
    CHECK(IsIn(WaitInRawCall, trace.pcs.at(1)));
    CHECK(waiter.HasEveryCaller(trace));
}

TEST_CASE("a caller of syscall() that was called through a pointer is left out, and the stack says so") {
    const Waiter waiter(O2::Outer, WaitInRawCall);
    AwaitBlockedIn(waiter.Tid(), SYS_futex);
    const sp::StackTrace trace = sp::GetStackTrace(waiter.Tid());
    CHECK(trace.end == sp::StackEnd::kGuessed);
    CHECK(waiter.HasEveryCaller(trace));
}

TEST_CASE("frames that hold SVE vectors unwind, whatever length the thread has chosen") {
    RequireSve();
    const int vectorBytes = GENERATE(16, 32, 64, 256);
    INFO(vectorBytes);
    const Waiter blocked(O2_sve::Outer, SleepLong, vectorBytes);
    AwaitBlockedIn(blocked.Tid(), SYS_clock_nanosleep);
    blocked.CheckWhole();

    static std::atomic<uintptr_t> returnAddress;
    static std::atomic<bool> stop;
    returnAddress = 0;
    stop = false;
    const auto spin = [] {
        O2_sve::SpinInLeaf(returnAddress, stop);
        SleepLong();
    };
    const Waiter running(O2_sve::Outer, spin, vectorBytes);
    Await([] { return returnAddress != 0; });
    running.CheckWhole();
    CHECK(sp::GetStackTrace(running.Tid()).pcs.at(1) + 1 == returnAddress);
    stop = true;
    AwaitBlockedIn(running.Tid(), SYS_clock_nanosleep);
}

TEST_CASE("a snapshot unwinds whatever address size its kernel had") {
    const int bits = GENERATE(39, 42, 47);
    const Waiter waiter(O2::Outer, SleepLong);
    AwaitBlockedIn(waiter.Tid(), SYS_clock_nanosleep);
    const sp::Snapshot snapshot = sp::Snapshot::Capture(waiter.Tid());
    std::vector<uintptr_t> expected = sp::SnapshotUnwinder().Unwind(snapshot).pcs;
    for (uintptr_t& pc : expected) {
        pc &= (uintptr_t{1} << bits) - 1;
    }
    const sp::StackTrace narrow = sp::SnapshotUnwinder().Unwind(Narrowed(snapshot, bits));
    CHECK(narrow.end == sp::StackEnd::kComplete);
    CHECK(narrow.pcs == expected);
}

TEST_CASE("the bits that are stripped are just those that this kernel's signatures take") {
    if ((getauxval(AT_HWCAP) & HWCAP_PACA) == 0) {
        Skip("this CPU has no pointer authentication");
    }
    uint64_t signatures = 0;
    for (uint64_t address = 0x1000; address < 0x1100; address += 4) {
        register uint64_t pointer asm("x17") = address;
        asm("hint #8" : "+r"(pointer));  // pacia1716
        signatures |= pointer ^ address;
    }
    constexpr uint64_t kUntagged = (uint64_t{1} << 55) - 1;
    CHECK(spd::arch::OwnCodeAddressMask() == (kUntagged & ~signatures));
}
