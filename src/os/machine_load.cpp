#include "os/machine_load.h"

#include "core/text.h"
#include "os/proc_files.h"

namespace stackprinter::detail {
namespace {

constexpr std::string_view kCgroupMount = "/sys/fs/cgroup";
constexpr std::string_view kUnseenParent = " or a parent";

}  // namespace

Throttling ReadThrottling(const String& cpuStatPath) {
    Throttling throttling;
    const String own = cpuStatPath.substr(0, cpuStatPath.rfind('/'));
    // A container sees neither the quotas above its own cgroup nor, under version 1, the folders that its
    // path names.
    if (const auto time = ParseThrottledTime(ReadSmallFile((own + "/cpu.stat.local").c_str()))) {
        throttling[String(own).append(kUnseenParent)] = *time;
    }
    for (String folder = own; folder.size() >= kCgroupMount.size(); folder.resize(folder.rfind('/'))) {
        const auto time = ParseThrottledTime(ReadSmallFile((folder + "/cpu.stat").c_str()));
        if (time && !folder.ends_with('/')) {
            throttling[folder] = *time;
        }
    }
    return throttling;
}

Throttling ReadOwnThrottling() {
    const String path = ParseCpuStatPath(ReadSmallFile("/proc/thread-self/cgroup"));
    return path.empty() ? Throttling() : ReadThrottling(path);
}

std::optional<Nanos> ParsePressure(std::string_view text) {
    constexpr std::string_view kKey = "total=";
    const std::string_view row = TakeLine(text);
    const size_t at = row.find(kKey);
    if (!row.starts_with("some ") || at == std::string_view::npos) {
        return std::nullopt;
    }
    const auto micros = ParseNumber<uint64_t>(row.substr(at + kKey.size()));
    return micros && *micros < uint64_t{1} << 53 ? std::optional(Nanos(*micros * 1000)) : std::nullopt;
}

LoadReading LoadReading::Take(Nanos now) {
    const auto pressure = [](const char* path) { return ParsePressure(ReadSmallFile(path)); };
    return {
        now,
        {pressure("/proc/pressure/cpu"), pressure("/proc/pressure/io"), pressure("/proc/pressure/memory")},
        ReadOwnThrottling()};
}

MachineLoad LoadBetween(const LoadReading& before, const LoadReading& after) {
    MachineLoad load{.span = after.time - before.time};
    if (load.span <= Nanos(0)) {
        return {};
    }
    const auto grown = [&](size_t resource) -> std::optional<Nanos> {
        if (!before.pressure[resource] || !after.pressure[resource]) {
            return std::nullopt;
        }
        return std::clamp(*after.pressure[resource] - *before.pressure[resource], Nanos(0), load.span);
    };
    load.cpuPressure = grown(0);
    load.ioPressure = grown(1);
    load.memoryPressure = grown(2);

    Nanos best{};
    for (const auto& [cgroup, total] : after.throttling) {
        const auto earlier = before.throttling.find(cgroup);
        const Nanos time = earlier != before.throttling.end() ? total - earlier->second : Nanos(0);
        // A cgroup that can be named is preferred, if it explains much of it.
        const Nanos score = cgroup.ends_with(kUnseenParent) ? time / 2 : time;
        load.throttled = load.throttled.value_or(Nanos(0));
        if (score > best) {
            best = score;
            load.throttled = time;
            load.throttledBy = cgroup;
        }
    }
    return load;
}

}  // namespace stackprinter::detail
