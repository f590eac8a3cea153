// GetStackTrace, DumpAllThreads, sessions and snapshots.
#include <sys/syscall.h>

#include <sstream>

#include "api/snapshot_access.h"
#include "os/elf_layout.h"
#include "sampler/arch/cpu.h"
#include "serialize/snapshot_blob.h"
#include "support/catch.h"
#include "support/child.h"
#include "support/live.h"
#include "support/scratch.h"
#include "symbols/address_map.h"

using namespace testing;

namespace chain {

void baz(const std::function<void()>& body) {
    body();
}
void foo(int depth, const std::function<void()>& body);
void bar(int depth, const std::function<void()>& body) {
    depth > 1 ? foo(depth - 1, body) : baz(body);
}
void foo(int depth, const std::function<void()>& body) {
    bar(depth, body);
}

}  // namespace chain

namespace {

// The functions of the chain on a stack, innermost first, such as "baz bar foo ".
std::string ChainOf(const sp::StackTrace& trace) {
    const spd::AddressMap map = spd::ReadProcessMaps(0);
    std::string names;
    for (const uintptr_t pc : trace.pcs) {
        const spd::Module& module = *map.Find(pc)->module;
        const std::vector<spd::Symbol> symbols = spd::ProcessSymbolizer().Resolve(module, pc - module.bias);
        names += !symbols.empty() && symbols[0].function.starts_with("chain::")
                     ? symbols[0].function.substr(7, 3) + ' '
                     : "";
    }
    return names;
}

// A thread that stays three levels deep in the chain, spinning or waiting.
class Parked {
public:
    explicit Parked(bool spin)
        : thread_([this, spin] {
              pthread_setname_np(pthread_self(), spin ? "spinner" : "waiter");
              chain::foo(3, [&] {
                  // Built-ins, so that the spin calls nothing even when it is not optimised.
                  for (__atomic_store_n(&there_, 1, __ATOMIC_SEQ_CST);
                       spin && __atomic_load_n(&stop_, __ATOMIC_SEQ_CST) == 0;) {
                  }
                  release_.Receive();
              });
          }) {
        Await([&] { return __atomic_load_n(&there_, __ATOMIC_SEQ_CST) != 0; });
        if (!spin) {
            AwaitBlockedIn(Tid(), SYS_read);
        }
    }
    ~Parked() {
        __atomic_store_n(&stop_, 1, __ATOMIC_SEQ_CST);
        release_.Send();
    }
    pid_t Tid() const { return thread_.Tid(); }

private:
    int there_ = 0;
    int stop_ = 0;
    Pipe release_;
    Thread thread_;
};

const std::string kWholeChain = "baz bar foo bar foo bar foo ";

void CheckWindows(pid_t tid) {
    std::vector<sp::StackTrace> traces;
    for (const auto& [depth, limit] : {std::pair{0, 512},
                                       {2, 512},
                                       {2, 3},
                                       {-1, 512},
                                       {-5, 512},
                                       {-5, 2},
                                       {999, 512},
                                       {-999, 512},
                                       {INT_MIN, 1}}) {
        traces.push_back(sp::GetStackTrace(tid, depth, static_cast<size_t>(limit)));
    }
    const std::vector<uintptr_t>& all = traces[0].pcs;
    CHECK(traces[0].end == sp::StackEnd::kComplete);
    REQUIRE(ChainOf(traces[0]) == kWholeChain);
    CHECK(traces[1].pcs == std::vector(all.begin() + 2, all.end()));
    CHECK(traces[2].pcs == std::vector(all.begin() + 2, all.begin() + 5));
    CHECK(traces[2].end == sp::StackEnd::kTruncated);
    CHECK(traces[3].pcs == std::vector{all.back()});
    CHECK(traces[4].pcs == std::vector(all.end() - 5, all.end()));
    CHECK(traces[5].pcs == std::vector(all.end() - 5, all.end() - 3));
    for (size_t beyond = 6; beyond < traces.size(); ++beyond) {
        CHECK(traces[beyond].error == std::errc::result_out_of_range);
        CHECK(traces[beyond].pcs.empty());
    }
}

void BlockSamplingSignal() {
    sigset_t ours;
    sigemptyset(&ours);
    sigaddset(&ours, SIGURG);
    pthread_sigmask(SIG_BLOCK, &ours, nullptr);
}

sp::Snapshot SavedAndRead(const sp::Snapshot& snapshot) {
    std::stringstream file;
    sp::WriteSnapshot(snapshot, file);
    return sp::ReadSnapshot(file);
}

}  // namespace

namespace chain {

sp::StackTrace own() {
    return sp::GetStackTrace(0, 0, 1);
}

}  // namespace chain

TEST_CASE("GetStackTrace gives windows on the calling thread, from its caller") {
    chain::foo(3, [] { CheckWindows(gettid()); });
    CHECK(ChainOf(chain::own()) == "own ");
}

TEST_CASE("GetStackTrace gives windows on a waiting thread") {
    CheckWindows(Parked(false).Tid());
}

TEST_CASE("GetStackTrace gives windows on a spinning thread", "[no-tsan]") {
    CheckWindows(Parked(true).Tid());
}

TEST_CASE("a stack deeper than the copy is truncated, and has no outermost frames") {
    chain::foo(12'000, [] {
        const sp::StackTrace trace = sp::GetStackTrace(0, 0, SIZE_MAX);
        CHECK(trace.end == sp::StackEnd::kTruncated);
        CHECK(trace.pcs.size() > 1000);
        CHECK(sp::GetStackTrace(0, -1).error == std::errc::no_message);
    });
}

TEST_CASE("a thread that is gone, or of another process, has no stack") {
    const pid_t gone = Thread([] {}).Tid();
    Await([&] { return !spd::IsOwnThread(gone); });
    for (const pid_t tid : {gone, getppid(), -1, INT_MAX}) {
        CHECK(sp::GetStackTrace(tid).error == std::errc::no_such_process);
        CHECK_THROWS_AS(sp::Snapshot::Capture(tid), std::system_error);
        CHECK_THROWS_AS(sp::SamplingSession({tid}), std::invalid_argument);
    }
}

TEST_CASE("a dump has every thread, and gives up on one that cannot answer", "[no-tsan]") {
    const Parked waiter(false);
    const Parked spinner(true);
    std::optional<Parked> deaf;
    Thread([&] { BlockSamplingSignal(), deaf.emplace(true); }).Join();
    std::map<pid_t, sp::ThreadStack> threads;
    for (const sp::ThreadStack& thread : sp::DumpAllThreads(700ms)) {
        threads[thread.tid] = thread;
    }
    CHECK(threads.size() == 4);
    CHECK(threads[gettid()].stack.end == sp::StackEnd::kComplete);
    CHECK(threads[waiter.Tid()].name == "waiter");
    CHECK(threads[waiter.Tid()].state == sp::StallCause::kIo);
    CHECK(ChainOf(threads[waiter.Tid()].stack) == kWholeChain);
    CHECK(threads[spinner.Tid()].state == sp::StallCause::kRunning);
    CHECK(ChainOf(threads[spinner.Tid()].stack) == kWholeChain);
    CHECK(threads[deaf->Tid()].stack.error == std::errc::timed_out);
    CHECK(threads[deaf->Tid()].state == sp::StallCause::kRunning);
}

TEST_CASE("a session samples the chosen threads from its start to its stop") {
    const Parked waiter(false);
    const Pipe leave;
    Thread leaver([&] { leave.Receive(); });
    sp::SamplingSession session({gettid(), waiter.Tid(), leaver.Tid(), gettid()}, "load", 2ms);
    chain::foo(1, [] { Spin(400ms); });  // On a slow machine the first samples take 50 ms to come.
    leave.Send();
    leaver.Join();
    Await([&] { return !spd::IsOwnThread(leaver.Tid()); });
    const sp::Report report = session.Stop();
    INFO(report);
    CHECK(report.Kind() == sp::StallKind::kSession);
    CHECK(report.TaskName() == "load");
    CHECK(report.ThreadIds() == std::vector{gettid(), waiter.Tid(), leaver.Tid()});
    CHECK((MsIn(report, "baz") > 240) == kRunningStacks);
    CHECK(MsIn(report, "baz", waiter.Tid()) > 240);
    CHECK_THAT(NotesOf(report), Has("exited during the session"));
    CHECK(session.Stop().Id() == report.Id());
    std::stringstream blob;
    sp::WriteReport(report, blob);
    CHECK(DataOf(sp::ReadReport(blob)) == DataOf(report));
}

TEST_CASE("a snapshot unwinds to the live pcs after its process has gone") {
    const bool spin = GENERATE(false, kRunningStacks);
    const ScratchDir dir;
    REQUIRE(InChild([&] {
                const Parked thread(spin);
                std::ofstream file(dir / "snapshot");
                sp::WriteSnapshot(sp::Snapshot::Capture(thread.Tid()), file);
                const std::vector<uintptr_t> pcs = sp::GetStackTrace(thread.Tid()).pcs;
                WriteFile(dir / "pcs",
                          {reinterpret_cast<const char*>(pcs.data()), pcs.size() * sizeof pcs[0]});
            }) == 0);
    std::ifstream file(dir / "snapshot");
    const sp::StackTrace trace = sp::SnapshotUnwinder().Unwind(sp::ReadSnapshot(file));
    CHECK(trace.end == sp::StackEnd::kComplete);
    CHECK(ChainOf(trace) == kWholeChain);
    const size_t moving = spin ? sizeof(uintptr_t) : 0;
    const std::string pcs(reinterpret_cast<const char*>(trace.pcs.data()),
                          trace.pcs.size() * sizeof(uintptr_t));
    CHECK(pcs.substr(moving) == ReadFile(dir / "pcs").substr(moving));
    CHECK(ReadFile(dir / "snapshot").size() < 64 << 10);
}

TEST_CASE("a snapshot can be made from a caller's own registers, stack and maps") {
    chain::foo(3, [] {
        const sp::Snapshot captured = SavedAndRead(sp::Snapshot::Capture(0));
        const spd::SnapshotData& data = spd::SnapshotAccess::Data(captured);
        std::map<int, uint64_t> registers;
        for (const size_t number : {spd::arch::kPc, spd::arch::kSp, spd::arch::kFp}) {
            registers[static_cast<int>(number)] = data.registers.values[number];
        }
        const std::string maps(spd::ReadSmallFile("/proc/self/maps"));
        sp::SnapshotUnwinder unwinder;
        const sp::StackTrace trace = unwinder.Unwind(
            SavedAndRead(sp::Snapshot::FromParts(registers, data.stackAddress, data.stack, maps)));
        CHECK(ChainOf(trace) == kWholeChain);
        CHECK(trace.pcs == unwinder.Unwind(captured).pcs);
        CHECK(unwinder.Unwind(sp::Snapshot::FromParts(registers, data.stackAddress, "", maps)).end ==
              sp::StackEnd::kTruncated);
        CHECK_THROWS_WITH(sp::Snapshot::FromParts({}, 0, "", maps), Has("stack pointer"));
        CHECK_THROWS_WITH(sp::Snapshot::FromParts(registers, 0, "", "no maps"), Has("maps"));
    });
}

TEST_CASE("a snapshot's files are found by build id, and never taken from another build") {
    const ScratchDir dir;
    chain::foo(3, [&] {
        spd::SnapshotData data = spd::SnapshotAccess::Data(sp::Snapshot::Capture(0));
        // A copy of this program under another build id stands for a binary that has since been replaced.
        spd::Module& program =
            *std::find_if(data.modules.begin(), data.modules.end(), [&](const spd::Module& module) {
                return module.Contains(data.registers.values[spd::arch::kPc]);
            });
        std::string bytes = ReadFile(program.path.c_str());
        bytes.at(spd::ReadElfLayout(spd::File::Open(program.path.c_str()))->buildIdAddress -
                 (program.start - program.bias)) ^= 1;
        WriteFile(dir / "renamed", bytes);
        program.buildId = spd::ReadElfLayout(spd::File::Open((dir / "renamed").c_str()))->buildId;
        const sp::Snapshot moved = spd::SnapshotAccess::Make(data);
        const sp::StackTrace without = sp::SnapshotUnwinder().Unwind(moved);
        CHECK(without.end == sp::StackEnd::kNoUnwindInfo);
        CHECK(without.pcs.size() == 1);
        CHECK(ChainOf(sp::SnapshotUnwinder({dir.Path()}).Unwind(moved)) == kWholeChain);

        data.machine = "riscv64";
        CHECK_THROWS_WITH(sp::SnapshotUnwinder().Unwind(spd::SnapshotAccess::Make(data)),
                          Has("architecture \"riscv64\""));
    });
}
