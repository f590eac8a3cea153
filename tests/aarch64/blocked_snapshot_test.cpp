// The blocked path knows a thread's sp and pc and no other register. qemu-user shows the host's in /proc,
// so these tests record the two from a signal that interrupts the call, and unwind from them alone.

#include <poll.h>
#include <semaphore.h>
#include <stackprinter/stackprinter.h>
#include <sys/auxv.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <mutex>
#include <thread>

#include "support/catch.h"
#include "support/scratch.h"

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

namespace {

constexpr uint32_t kSystemCallInstruction = 0xd4000001;  // svc #0
constexpr int kSpRegister = 31;
constexpr int kPcRegister = 32;

std::atomic<uint64_t> recordedSp;
std::atomic<uint64_t> recordedPc;

// Keeps the thread for ever, once it is found in a system call, so that its stack stays as it is.
void Record(int, siginfo_t*, void* context) {
    const mcontext_t& registers = static_cast<ucontext_t*>(context)->uc_mcontext;
    const auto* code = reinterpret_cast<const uint32_t*>(registers.pc);
    // A call that will be restarted has its pc moved back. /proc shows it after the instruction.
    const bool restarts = code[0] == kSystemCallInstruction;
    if (restarts ||
        (code[-1] == kSystemCallInstruction && static_cast<int64_t>(registers.regs[0]) == -EINTR)) {
        recordedSp = registers.sp;
        recordedPc = registers.pc + (restarts ? 4 : 0);
        for (;;) {
            pause();
        }
    }
}

struct Blocked {
    stackprinter::StackTrace trace;
    std::vector<uintptr_t> callers;  ///< Outermost first.

    bool HasEveryCaller() const {
        const auto intoCall = [](uintptr_t pc, uintptr_t caller) { return pc < caller && caller - pc <= 4; };
        return std::search(trace.pcs.begin(), trace.pcs.end(), callers.rbegin(), callers.rend(), intoCall) !=
               trace.pcs.end();
    }
};

Blocked UnwindBlocked(Chain* chain, void (*block)()) {
    struct sigaction action {};
    action.sa_sigaction = Record;
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    sigaction(SIGUSR1, &action, nullptr);
    recordedPc = 0;

    static void (*blockOnce)();
    static std::atomic<bool> entered;
    blockOnce = block;
    entered = false;
    Blocked blocked;
    std::thread thread(
        chain,
        [] {
            for (entered = true;;) {
                blockOnce();
            }
        },
        std::ref(blocked.callers));
    while (recordedPc == 0) {
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
        if (entered) {
            pthread_kill(thread.native_handle(), SIGUSR1);
        }
    }

    pthread_attr_t attributes;
    void* base = nullptr;
    size_t size = 0;
    pthread_getattr_np(thread.native_handle(), &attributes);
    pthread_attr_getstack(&attributes, &base, &size);
    pthread_attr_destroy(&attributes);
    thread.detach();

    const std::string_view stack(reinterpret_cast<const char*>(recordedSp.load()),
                                 static_cast<const char*>(base) + size);
    blocked.trace = stackprinter::SnapshotUnwinder().Unwind(
        stackprinter::Snapshot::FromParts({{kSpRegister, recordedSp}, {kPcRegister, recordedPc}}, recordedSp,
                                          stack, testing::ReadFile("/proc/self/maps")));
    return blocked;
}

int NeverReadable() {
    int ends[2];
    return pipe(ends) == 0 ? ends[0] : -1;
}

const std::map<std::string, void (*)()> kBlockingCalls{
    {"nanosleep", [] { sleep(1000); }},
    {"poll", [] { poll(nullptr, 0, -1); }},
    {"select", [] { select(0, nullptr, nullptr, nullptr, nullptr); }},
    {"epoll_wait",
     [] {
         epoll_event event;
         epoll_wait(epoll_create1(0), &event, 1, -1);
     }},
    {"read",
     [] {
         char byte;
         [[maybe_unused]] const auto size = read(NeverReadable(), &byte, 1);
     }},
    {"sem_wait",
     [] {
         sem_t never;
         sem_init(&never, 0, 0);
         sem_wait(&never);
     }},
    {"mutex",
     [] {
         std::mutex held;
         held.lock();
         held.lock();
     }},
    {"condition",
     [] {
         pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
         pthread_cond_t never = PTHREAD_COND_INITIALIZER;
         pthread_mutex_lock(&mutex);
         pthread_cond_wait(&never, &mutex);
     }},
};

}  // namespace

TEST_CASE("a blocked thread unwinds from its sp and pc alone") {
    Chain* const chain = GENERATE(&O0::Outer, &O2::Outer, &O2_no_frame_pointer::Outer);
    for (const auto& [name, block] : kBlockingCalls) {
        const Blocked blocked = UnwindBlocked(chain, block);
        INFO(name << " gave " << blocked.trace.pcs.size() << " frames");
        CHECK(blocked.trace.end == stackprinter::StackEnd::kComplete);
        CHECK(blocked.HasEveryCaller());
    }
}

TEST_CASE("a call that keeps its return address in a register is never passed off as complete") {
    const Blocked blocked =
        UnwindBlocked(O2::Outer, [] { syscall(SYS_ppoll, nullptr, 0, nullptr, nullptr, 0); });
    CHECK(blocked.trace.end != stackprinter::StackEnd::kComplete);
}

TEST_CASE("return addresses are signed in these tests") {
    if ((getauxval(AT_HWCAP) & HWCAP_PACA) == 0) {
        testing::Skip("this CPU has no pointer authentication");
    }
    // One signature in 128 or so is zero, so several addresses are tried.
    uint64_t signatures = 0;
    for (uint64_t address = 0x1000; address < 0x1100; address += 4) {
        register uint64_t pointer asm("x17") = address;
        asm("hint #8" : "+r"(pointer));  // pacia1716
        signatures |= pointer ^ address;
    }
    CHECK(signatures != 0);
}
