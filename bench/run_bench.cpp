// What `stackprinter run` costs: one wait beside the bare call, and Redis beside Redis alone.
#include <benchmark/benchmark.h>

#include "measure.h"

namespace {

const std::string kRun = "'" PROGRAMS_DIR "stackprinter' run -- ";

void OneWait(benchmark::State& state, const char* call) {
    for ([[maybe_unused]] auto round : state) {
        const std::vector<double> nanos =
            bench::NumbersFrom(kRun + "'" PROGRAMS_DIR "waits' " + call + " 2>/dev/null");
        state.counters["bare_ns"] = nanos.at(1);
        state.counters["more_ns"] = nanos.at(0) - nanos.at(1);
    }
}
BENCHMARK_CAPTURE(OneWait, epoll, "epoll")->Iterations(1);
BENCHMARK_CAPTURE(OneWait, poll, "poll")->Iterations(1);

// Both servers stay up and take brief turns, since the machine's speed drifts by more than the difference. So
// does that of two like servers, so there are several pairs.
void RedisThroughput(benchmark::State& state) {
    const std::string script = R"sh(
        d=$(mktemp -d) && cd "$d" || exit
        for pair in $(seq 12); do
            redis-server --port 0 --save '' --unixsocket plain >/dev/null &
            )sh" + kRun + R"sh(redis-server --port 0 --save '' --unixsocket watched >/dev/null 2>&1 &
            for try in $(seq 100); do [ -S plain ] && [ -S watched ] || sleep 0.1; done
            for round in $(seq 5); do
                for server in plain watched watched plain; do
                    redis-benchmark -s $server -n 30000 -t get --csv | sed -n 's/^"GET","\([0-9.]*\)".*/\1/p'
                done
            done
            redis-cli -s plain shutdown; redis-cli -s watched shutdown; wait
        done
        rm -r "$d")sh";
    for ([[maybe_unused]] auto round : state) {
        const std::vector<double> rates = bench::NumbersFrom(script);
        std::vector<double> ratios;
        for (size_t at = 0; at + 3 < rates.size(); at += 4) {
            ratios.push_back((rates[at + 1] + rates[at + 2]) / (rates[at] + rates[at + 3]));
        }
        state.counters["plain_per_s"] = rates.at(0);
        state.counters["ratio"] = bench::Median(ratios);
    }
}
BENCHMARK(RedisThroughput)->Iterations(1);

}  // namespace
