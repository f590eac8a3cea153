// Reports made by hand, with a symbolizer that knows their names. Users link sp_analysis.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "core/report_data.h"
#include "symbols/symbolizer.h"

namespace testing {

namespace sp = stackprinter;
namespace spd = stackprinter::detail;

/// Holds all that some format gives a meaning to.
inline const std::string kHostileName =
    "=1+1 \"q\" 'a' </script><script>alert(1)</script>;a\\b,\r\n\x1b[31m\xff\xe2\x80\xae 12";

/// A report and its names. Stacks are written outermost first. A name that starts with "libc:" is in
/// libc, and one that starts with "inline:" is inlined into the name before it. "libz!deflate" is in a
/// library of the system.
struct SampleReport : spd::Symbolizer {
    using Names = std::vector<std::string>;
    static constexpr int32_t kTid = 41;

    /// `layout` moves every function and changes the build id, as a rebuild does.
    explicit SampleReport(uint64_t id = 0x5be0c1f2a7d94e36, uint64_t layout = 0) : layout_(layout) {
        data.id = id;
        data.task = "click";
        data.start = spd::Nanos(1772355600123456000);
        data.threshold = std::chrono::milliseconds(150);
        data.pid = kTid;
        data.executable = "/opt/app";
        data.host = "kiosk-7";
        data.machine = "x86_64";
        data.threads.push_back({kTid, "main"});
        const spd::String buildId(("ab12" + std::to_string(1000 + layout)).c_str());
        data.modules.push_back({"/opt/app", buildId, 0x550000000000, 0x550010000000, 0x550000000000});
        data.modules.push_back(
            {"/opt/lib/libc.so.6", "cd34", 0x7f0000000000, 0x7f0010000000, 0x7f0000000000});
    }

    /// Adds one sample; with no names it is unsampled time. `offset`, under 0x100, moves the leaf's pc.
    spd::Sample& Add(const Names& stack, double ms, sp::StallCause state = sp::StallCause::kRunning,
                     int32_t tid = kTid, uint64_t offset = 0) {
        spd::Sample sample{tid, StackOf(stack, offset), sp::StackEnd::kComplete, state};
        sample.count = stack.empty() ? 0 : 1;
        sample.weight = spd::Nanos(static_cast<int64_t>(ms * 1e6));
        sample.time = clocks_[tid] += sample.weight;
        if (tid == kTid) {
            data.duration += sample.weight;
        }
        return data.samples.emplace_back(sample);
    }

    uint32_t AddWait(const spd::Wait& wait) { return IndexOf(data.waits, wait); }
    uint32_t AddTask(const spd::String& name) { return IndexOf(data.taskNames, name); }

    std::vector<spd::Symbol> Resolve(const spd::Module& module, uint64_t address) override {
        const auto found = symbols_.find(address & ~uint64_t{0xff});
        const bool known = found != symbols_.end() && !(stripped && module.buildId != "cd34");
        return known ? found->second : std::vector<spd::Symbol>();
    }

    /// The frame of one call, with what is inlined there.
    uint32_t AddSite(const Names& call) {
        const spd::StackId stack = StackOf(call);
        return FramesOf(data, stack).front();
    }

    spd::StackId StackOf(const Names& names, uint64_t offset = 0) {
        spd::StackId stack = spd::kNoStack;
        for (size_t at = 0; at < names.size();) {
            const bool libc = names[at].starts_with("libc:");
            const size_t bang = names[at].starts_with("lib") ? names[at].find('!') : std::string::npos;
            const uint32_t module = bang != std::string::npos ? LibraryNamed(names[at].substr(0, bang))
                                    : libc                    ? 1
                                                              : 0;
            const std::string name = names[at++].substr(libc ? 5 : bang + 1);
            const uint64_t start = (std::hash<std::string>()(name) % 0x4000 + 1 + layout_) << 12U;
            std::vector<spd::Symbol> symbols{{name, 16, libc ? "" : "/src/app.cpp", libc ? 0U : 88U}};
            uint64_t address = start;
            for (; at < names.size() && names[at].starts_with("inline:"); ++at) {
                symbols.insert(symbols.begin(), {names[at].substr(7), 0, "/src/app.h", 12, true});
                address = start + ((std::hash<std::string>()(names[at]) % 15 + 1) << 8U);
            }
            symbols_[address] = symbols;
            address += at == names.size() ? offset : 0;
            const uint32_t frame = IndexOf(data.frames, spd::Frame{module, address, start});
            stack = spd::StackId{IndexOf(data.nodes, spd::StackNode{stack, frame}) + 1};
        }
        return stack;
    }

    spd::ReportData data;
    bool stripped = false;  ///< The program's own functions have no names.

private:
    template <class List, class Value>
    static uint32_t IndexOf(List& list, const Value& value) {
        const auto index = static_cast<size_t>(std::find(list.begin(), list.end(), value) - list.begin());
        if (index == list.size()) {
            list.push_back(value);
        }
        return static_cast<uint32_t>(index);
    }

    uint32_t LibraryNamed(const std::string& name) {
        return IndexOf(data.modules, spd::Module{spd::String("/usr/lib/" + name + ".so.1")});
    }

    uint64_t layout_;
    std::map<uint64_t, std::vector<spd::Symbol>> symbols_;
    std::map<int32_t, spd::Nanos> clocks_;
};

/// 812 ms: 12 unsampled, 600 parsing with an inlined call, 190 reading a file, 10 in a truncated stack.
inline SampleReport SampleJank(uint64_t id = 0x5be0c1f2a7d94e36) {
    SampleReport report(id);
    const SampleReport::Names click{"_start", "libc:__libc_start_main", "main", "OnClick()"};
    const auto under = [&click](const SampleReport::Names& inner) {
        SampleReport::Names stack = click;
        stack.insert(stack.end(), inner.begin(), inner.end());
        return stack;
    };
    report.Add({}, 12);
    for (uint64_t index = 0; index < 60; ++index) {
        report.Add(under({"Parse(char const*)", "inline:NextToken()"}), 10, sp::StallCause::kRunning,
                   SampleReport::kTid, index % 4);
    }
    const uint32_t wait = report.AddWait({"read", "pipe_read", "/var/db/items"});
    for (int index = 0; index < 19; ++index) {
        spd::Sample& sample = report.Add(under({"Load()", "libc:read"}), 10, sp::StallCause::kIo);
        sample.wait = wait;
        sample.task = report.AddTask("load");
    }
    report.Add({"Walk(Node*)", "Visit(Node*)"}, 10).end = sp::StackEnd::kTruncated;
    report.data.counters = {
        std::chrono::milliseconds(610), std::chrono::milliseconds(3), 19, 2, 140, 1, {0, 1}};
    report.data.recentTasks.push_back(
        {"scroll", std::chrono::milliseconds(30), std::chrono::milliseconds(4)});
    report.data.annotations = {{"screen", "cart"}, {"version", "2.1"}};
    return report;
}

/// An ongoing hang of 5 s: threads 41 and 42 wait for each other, and three idle workers stand by.
inline SampleReport SampleDeadlock(uint64_t id = 0xdead10cc00000001) {
    SampleReport report(id);
    spd::ReportData& data = report.data;
    data.kind = sp::StallKind::kHang;
    data.outcome = sp::StallOutcome::kOngoing;
    data.task = "save";
    data.threshold = std::chrono::seconds(5);
    data.threads[0].waitsFor = 42;
    data.threads.push_back({42, "indexer", spd::ThreadRole::kLockOwner, 41});
    data.deadlock = {41, 42};
    report.Add({"main", "Save()", "libc:pthread_mutex_lock"}, 5000, sp::StallCause::kLock).wait =
        report.AddWait({"futex", "futex_wait_queue", "", 42});
    report.Add({"libc:start_thread", "Reindex()", "libc:pthread_mutex_lock"}, 4980, sp::StallCause::kLock, 42)
        .wait = report.AddWait({"futex", "futex_wait_queue", "", 41});
    for (int32_t tid = 43; tid < 46; ++tid) {
        data.threads.push_back({tid, "worker", spd::ThreadRole::kBystander});
        report.Add({"libc:start_thread", "WaitForJob()", "libc:pthread_cond_wait"}, 0, sp::StallCause::kLock,
                   tid);
    }
    return report;
}

/// A backlog of 3 s on a loaded machine, posted through a library's inlined code after a busy while.
inline SampleReport SampleBacklog(uint64_t id = 0xbac0000000000001) {
    using namespace std::chrono_literals;
    SampleReport report(id);
    spd::ReportData& data = report.data;
    report.Add({"main", "Decode()"}, 3000);
    data.backlogTasks = 30;
    data.posting = {{report.AddSite({"OnOpen()", "inline:std::deque<Job>::push_back(Job&&)"}),
                     report.AddSite({"OnClick()"})},
                    2500ms};
    data.busyness = {5s, 4s};
    data.recentTasks.push_back({"scroll", 900ms, 90ms, report.StackOf({"main", "Layout()", "libc:memcpy"})});
    data.load = {2s, 1500ms, 0ms, std::nullopt, 700ms, "/kiosk.slice"};
    return report;
}

/// Has kHostileName in every text.
inline SampleReport SampleHostile(uint64_t id = 0xbad0000000000001) {
    SampleReport report(id);
    spd::ReportData& data = report.data;
    const spd::String name(kHostileName);
    data.task = data.executable = data.host = data.machine = data.threads[0].name = name;
    data.modules[0].path = name;
    data.threads.push_back({42, name, spd::ThreadRole::kLockOwner});
    data.threads.push_back({43, name, spd::ThreadRole::kBystander});
    data.threads[0].waitsFor = 42;
    spd::Sample& sample = report.Add({"main", kHostileName}, 200, sp::StallCause::kLock);
    sample.wait = report.AddWait({name, name, name, 42});
    sample.task = report.AddTask(name);
    report.Add({kHostileName}, 190, sp::StallCause::kRunning, 42);
    report.Add({kHostileName}, 0, sp::StallCause::kSleep, 43);
    data.perfCounters.push_back({name, 1});
    data.recentTasks.push_back({name, std::chrono::milliseconds(30), std::chrono::milliseconds(4)});
    data.annotations = {{name, name}};
    data.notes = {name};
    return report;
}

}  // namespace testing
