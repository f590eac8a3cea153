// The kernel's running totals of how short the machine has been of CPU, I/O and memory. Never calls malloc.
#pragma once

#include "core/report_data.h"

namespace stackprinter::detail {

/// For each cgroup whose CPU quota applies to the calling thread, by its folder, for how long it has held its
/// threads back.
using Throttling = Map<String, Nanos>;
/// `cpuStatPath` is what ParseCpuStatPath gives.
Throttling ReadThrottling(const String& cpuStatPath);
Throttling ReadOwnThrottling();

/// The total of the "some" row of a file in /proc/pressure.
std::optional<Nanos> ParsePressure(std::string_view text);

struct LoadReading {
    Nanos time{};
    std::array<std::optional<Nanos>, 3> pressure;  ///< CPU, I/O, memory.
    Throttling throttling;

    static LoadReading Take(Nanos now);
};

MachineLoad LoadBetween(const LoadReading& before, const LoadReading& after);

}  // namespace stackprinter::detail
