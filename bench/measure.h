// What the benchmarks share.
#pragma once

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <fstream>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace bench {

inline double Seconds(clockid_t clock = CLOCK_MONOTONIC) {
    timespec now{};
    clock_gettime(clock, &now);
    return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

/// The calling thread's CPU time in `work`.
template <class Work>
double CpuSeconds(Work work) {
    const double before = Seconds(CLOCK_THREAD_CPUTIME_ID);
    work();
    return Seconds(CLOCK_THREAD_CPUTIME_ID) - before;
}

inline void SpinFor(double seconds) {
    for (const double end = Seconds() + seconds; Seconds() < end;) {
    }
}

/// A size from /proc/self/status, such as "VmRSS:".
inline double StatusKiB(const std::string& field) {
    std::ifstream status("/proc/self/status");
    for (std::string word; status >> word && word != field;) {
    }
    double size = 0;
    status >> size;
    return size;
}

inline double Median(std::vector<double> values) {
    std::sort(values.begin(), values.end());
    return values.at(values.size() / 2);
}

/// The numbers that a shell command prints.
inline std::vector<double> NumbersFrom(const std::string& command) {
    FILE* output = popen(command.c_str(), "r");
    std::vector<double> numbers;
    for (double number = 0; output != nullptr && fscanf(output, "%lf", &number) == 1;) {
        numbers.push_back(number);
    }
    if (output == nullptr || pclose(output) != 0) {
        throw std::runtime_error(command + " failed");
    }
    return numbers;
}

/// Calls `body` below kDepth frames, each of a function of its own and with 64 bytes of locals.
template <int kDepth>
[[gnu::noinline]] void Below(void (*body)()) {
    char locals[64];
    if constexpr (kDepth > 1) {
        Below<kDepth - 1>(body);
    } else {
        body();
    }
    asm volatile("" : : "r"(locals), "n"(kDepth) : "memory");
}

/// The frames that a program's start-up and `body` add to those of Below.
inline constexpr int kOtherFrames = 5;

/// Writes to each cache line of the next `bytes` of 64 MiB, which leaves the caches and the TLB cold.
inline void Stream(size_t bytes) {
    static std::vector<char> memory(size_t{64} << 20);
    static size_t at = 0;
    for (size_t done = 0; done < bytes; done += 64) {
        ++memory[at];
        at = (at + 64) & (memory.size() - 1);
    }
    asm volatile("" : : "r"(memory.data()) : "memory");
}

}  // namespace bench
