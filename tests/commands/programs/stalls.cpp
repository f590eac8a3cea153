// Stalls for real: stalls DIR COUNT SCENARIO... Writes blobs to DIR, and a log to standard output.
#include <stackprinter/stackprinter.h>

#include <condition_variable>
#include <iostream>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

using namespace std::chrono_literals;

// External linkage and an effect after each call keep every function a frame of its own.
#define FRAME __attribute__((noinline))
volatile unsigned sink = 0;

/// Time on a CPU, so that a busy machine changes no share of the work. Reading the thread's CPU clock would
/// let the scheduler preempt it between ticks, and the sampling timer fires only on a tick.
FRAME std::chrono::nanoseconds CpuTime() {
    static auto last = std::chrono::steady_clock::now();
    static std::chrono::nanoseconds total{};
    const auto now = std::chrono::steady_clock::now();
    return total += std::min<std::chrono::nanoseconds>(now - std::exchange(last, now), 1ms);
}

__attribute__((always_inline)) inline void Churn(unsigned rounds, unsigned factor) {
    for (unsigned round = 0; round < rounds; ++round) {
        sink = sink * factor + round;
    }
}

template <unsigned kFactor>
FRAME void Leaf() {
    Churn(5000, kFactor);
}

FRAME void Layout() {
    for (const auto end = CpuTime() + 150ms; CpuTime() < end;) {
        for (const auto leaf : {Leaf<3>, Leaf<5>, Leaf<7>, Leaf<9>, Leaf<11>, Leaf<13>, Leaf<17>, Leaf<19>,
                                Leaf<25>, Leaf<27>, Leaf<29>, Leaf<31>, Leaf<33>, Leaf<35>}) {
            leaf();
        }
    }
}

FRAME void DrawShadows() {
    for (const auto end = CpuTime() + 25ms; CpuTime() < end;) {
        Churn(50000, 21);
    }
}

FRAME void HotLoop() {
    for (const auto end = CpuTime() + 600ms; CpuTime() < end;) {
        Churn(50000, 23);
    }
}

FRAME void WaitForServer() {
    std::mutex mutex;
    std::condition_variable never;
    std::unique_lock lock(mutex);
    never.wait_for(lock, 60ms, [] { return false; });
}

FRAME void Save() {
    WaitForServer();
    sink = 1;
}

FRAME void Load() {
    WaitForServer();
    sink = 2;
}

FRAME void LoopThenSleep() {
    HotLoop();
    std::this_thread::sleep_for(150ms);
    sink = 3;
}

int main(int argc, char** argv) {
    const std::map<std::string, void (*)()> scenarios{
        {"layout", Layout}, {"frame", DrawShadows}, {"save", Save}, {"load", Load}, {"mixed", LoopThenSleep}};
    stackprinter::Options options;
    options.jankThreshold = 16ms;
    options.hangThreshold = 60s;
    options.maxJanksPerMinute = 0;
    options.reportDir = argv[1];
    options.onReport = [](const stackprinter::Report& report) {
        std::cerr << report.Fingerprint() << '\n';
        std::cout << "W stall: " << report.ToJson() << '\n';
    };
    stackprinter::Watchdog watchdog(options);
    const auto watch = watchdog.WatchThisThread("main");
    for (int round = std::stoi(argv[2]); round > 0; --round) {
        for (int index = 3; index < argc; ++index) {
            const auto scenario = scenarios.at(argv[index]);
            const stackprinter::Task task("event");
            scenario();
        }
    }
}
