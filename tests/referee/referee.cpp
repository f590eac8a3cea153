// referee COMMAND...: runs a test. If it fails while the whole machine stood still, as a virtual one does
// when its host is busy, the run is void and is made again. The library takes such a pause out of a stall, so
// the stall that a test has timed may be none. Any other failure stands.
#include <sched.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <fstream>
#include <iostream>
#include <string_view>
#include <thread>
#include <vector>

namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto kStep = 20ms;
constexpr auto kPause = 30ms;
constexpr int kRuns = 3;

// The time, less what this thread has spent waiting for a CPU that others had.
Clock::time_point OwnTime() {
    int64_t ran = 0;
    int64_t waited = 0;
    std::ifstream("/proc/thread-self/schedstat") >> ran >> waited;
    return Clock::now() - std::chrono::nanoseconds(waited);
}

void Witness(const std::stop_token& stop, int cpu, std::atomic<bool>& paused) {
    cpu_set_t only{};
    CPU_SET(cpu, &only);
    sched_setaffinity(0, sizeof only, &only);
    for (Clock::time_point last = OwnTime(); !stop.stop_requested();) {
        std::this_thread::sleep_for(kStep);
        const Clock::time_point now = OwnTime();
        if (now - last > kStep + kPause) {
            paused = true;
        }
        last = now;
    }
}

int Run(char** command, std::atomic<bool>& paused) {
    cpu_set_t cpus{};
    sched_getaffinity(0, sizeof cpus, &cpus);
    std::vector<std::jthread> witnesses;
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
        if (CPU_ISSET(cpu, &cpus)) {
            witnesses.emplace_back(Witness, cpu, std::ref(paused));
        }
    }
    pid_t child = 0;
    int status = 0;
    const bool ran = posix_spawn(&child, command[0], nullptr, nullptr, command, environ) == 0 &&
                     waitpid(child, &status, 0) == child;
    for (std::jthread& witness : witnesses) {
        witness.request_stop();
    }
    if (!ran) {
        std::cerr << "referee: cannot run " << command[0] << '\n';
        return 127;
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace

int main(int argc, char** argv) {
    if (argc < 2) {
        std::cerr << "usage: referee COMMAND...\n";
        return 2;
    }
    // Catch2 2 exits with the number of tests that it listed.
    const bool lists =
        std::any_of(argv, argv + argc, [](std::string_view word) { return word.starts_with("--list"); });
    for (int run = 1;; ++run) {
        std::atomic<bool> paused{false};
        const int status = Run(argv + 1, paused);
        // A crash is never the machine's doing.
        if (status == 0 || status > 126 || !paused || lists || run == kRuns) {
            return status;
        }
        std::cerr << "referee: the machine stood still during that run, so it is made again\n";
    }
}
