// scripts/test_abi.sh builds this with a release's headers and runs it on today's library, so it may use only
// the API of 1.0.0. It leaves a report in the folder that it is given.
#include <stackprinter/stackprinter.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <future>
#include <iostream>
#include <numeric>

namespace sp = stackprinter;
using namespace std::chrono_literals;

#define EXPECT(condition) Expect(condition, #condition)

[[gnu::noinline]] int StallInOldProgram() {
    return usleep(400'000) + 1;
}

namespace {

void Expect(bool holds, const char* what) {
    if (!holds) {
        std::cerr << "old_program: expected " << what << '\n';
        std::_Exit(1);
    }
}

/// Room for a T that ends at a forbidden page, so a library that takes it for larger faults.
template <class T>
void* BeforeGuardPage() {
    const auto page = static_cast<size_t>(getpagesize());
    auto* pages = static_cast<char*>(mmap(nullptr, 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    EXPECT(mprotect(pages, page, PROT_READ | PROT_WRITE) == 0);
    return pages + page - sizeof(T);
}

/// The library names the field that it refuses, which shows that it finds the field where we put it.
template <class Spoil>
void ExpectRefused(const char* field, Spoil spoil) {
    sp::Options options;
    spoil(options);
    try {
        const sp::Watchdog watchdog(options);
    } catch (const std::invalid_argument& error) {
        Expect(std::string(error.what()).find(field) != std::string::npos, field);
        return;
    }
    Expect(false, field);
}

void CheckOptions() {
    ExpectRefused("jankThreshold", [](sp::Options& options) { options.jankThreshold = 1us; });
    ExpectRefused("hangThreshold", [](sp::Options& options) { options.hangThreshold = 1ms; });
    ExpectRefused("sampleInterval", [](sp::Options& options) { options.sampleInterval = 1us; });
    ExpectRefused("maxDirBytes", [](sp::Options& options) { options.maxDirBytes = 1; });
    ExpectRefused("abortAfter", [](sp::Options& options) { options.abortAfter = 1ms; });
    ExpectRefused("signal", [](sp::Options& options) { options.sampler.signal = SIGKILL; });
    ExpectRefused("maxStackBytes", [](sp::Options& options) { options.sampler.maxStackBytes = 1; });
}

void CheckStall(const char* folder) {
    std::promise<sp::Report> delivered;
    sp::Options& options = *new (BeforeGuardPage<sp::Options>()) sp::Options;
    options.jankThreshold = 20s;
    options.hangThreshold = 60s;
    options.reportDir = folder;
    options.onReport = [&delivered](const sp::Report& report) { delivered.set_value(report); };
    sp::Watchdog watchdog(options);
    const auto watch = watchdog.WatchThisThread("main");
    {
        const sp::Task task("click", {100ms, 30s});
        EXPECT(StallInOldProgram() == 1);
    }
    std::future<sp::Report> future = delivered.get_future();
    EXPECT(future.wait_for(30s) == std::future_status::ready);
    const sp::Report report = future.get();
    EXPECT(report.Kind() == sp::StallKind::kJank && report.Cause() == sp::StallCause::kSleep);
    std::ifstream file(report.Path(), std::ios::binary);
    EXPECT(sp::ReadReport(file).ToJson() == report.ToJson());

    const sp::Stats& stats = *new (BeforeGuardPage<sp::Stats>()) sp::Stats(watchdog.GetStats());
    EXPECT(stats.tasks == 1 && stats.janks == 1 && stats.hangs == 0 && stats.failedReports == 0);
    EXPECT(std::accumulate(stats.taskDurations.begin(), stats.taskDurations.end(), uint64_t{0}) == 1);
    EXPECT(stats.stallTime[static_cast<size_t>(sp::StallCause::kSleep)] > 0ms);

    const auto& trace = *new (BeforeGuardPage<sp::StackTrace>()) sp::StackTrace(sp::GetStackTrace(0));
    EXPECT(!trace.error && !trace.pcs.empty() && trace.end == sp::StackEnd::kComplete);
    int own = 0;
    for (const sp::ThreadStack& thread : sp::DumpAllThreads()) {
        EXPECT(thread.tid > 0 && !thread.name.empty());
        own += thread.tid == getpid() && !thread.stack.pcs.empty() ? 1 : 0;
    }
    EXPECT(own == 1);
}

}  // namespace

int main(int /*count*/, char** arguments) {
    CheckOptions();
    CheckStall(arguments[1]);
}
