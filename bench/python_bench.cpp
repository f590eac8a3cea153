// What sampling costs a thread that runs Python.
#include <benchmark/benchmark.h>
#include <stackprinter/stackprinter.h>

#include <filesystem>
#include <optional>
#include <thread>

#include "measure.h"
#include "python.h"

using namespace std::chrono_literals;

namespace {

/// The path of that version's library, or empty. It also tells Python where the rest is.
std::string FindPython(int64_t minor) {
    const std::string version = "3." + std::to_string(minor);
    for (const std::string& prefix : {std::string("/usr"), PYTHONS_DIR "/" + version}) {
        for (const char* folder : {"/lib/" LIBRARY_ARCHITECTURE, "/lib"}) {
            std::string path =
                std::string(prefix).append(folder).append("/libpython").append(version).append(".so");
            if (std::filesystem::exists(path)) {
                setenv("PYTHONHOME", prefix.c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
                return path;
            }
        }
    }
    return {};
}

void InHandlerWithPython(benchmark::State& state) {
    const std::string library = FindPython(state.range(0));
    if (library.empty()) {
        return state.SkipWithError("that version is not installed");
    }
    const std::string command =
        "'" HANDLER "' 32 warm '" + library + (state.range(1) != 0 ? "' async" : "' def");
    std::vector<double> times;
    for ([[maybe_unused]] auto round : state) {
        times.push_back(bench::NumbersFrom(command).at(0));
    }
    state.counters["stackprinter_ns"] = bench::Median(times);
}
BENCHMARK(InHandlerWithPython)
    ->ArgNames({"minor", "async"})
    ->ArgsProduct({{11, 12, 13, 14}, {0, 1}})
    ->Iterations(5);

void SampledPythonThroughput(benchmark::State& state) {
    std::string library;
    for (int64_t minor = 11; minor <= 14 && library.empty(); ++minor) {
        library = FindPython(minor);
    }
    const bench::Python python(library, "def");
    python.Run(R"py(exec(compile("""
def step(value): return value * 3 % 1009
def work():
    value = 1
    for _ in range(2_000_000): value = step(value)
""", "bench.py", "exec")))py");
    stackprinter::Watchdog watchdog({.jankThreshold = 10s, .hangThreshold = 20s});
    const auto watch = watchdog.WatchThisThread();
    const auto seconds = [&python](bool sampled) {
        std::this_thread::sleep_for(100ms);  // The monitor parks, so that it leaves the baseline alone.
        const auto task = sampled ? std::make_optional<stackprinter::Task>("sampled") : std::nullopt;
        return bench::CpuSeconds([&python] { python.Run("below(work)"); });
    };
    std::vector<double> ratios;
    for ([[maybe_unused]] auto round : state) {
        const double unwatched = seconds(false);
        ratios.push_back(unwatched / seconds(true));
    }
    state.counters["ratio"] = bench::Median(ratios);
}
BENCHMARK(SampledPythonThroughput)->Iterations(61);

}  // namespace
