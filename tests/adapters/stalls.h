// What the adapters' tests share.
#pragma once

#include <stackprinter/stackprinter.h>
#include <unistd.h>

#include <functional>
#include <sstream>
#include <vector>

#include "support/catch.h"
#include "support/elapsed.h"

// Far enough apart that a busy machine cannot turn one into another.
inline constexpr int kThresholdMs = 250;
inline constexpr int kSlowMs = 400;
inline constexpr int kIdleMs = 600;

[[gnu::noinline]] inline void SlowCallback() {
    usleep(kSlowMs * 1000);
    asm volatile("");  // No tail call.
}

/// The reports of a watchdog that lives as long as `body` runs.
inline std::vector<stackprinter::Report> StallsOf(const std::function<void(stackprinter::Watchdog&)>& body) {
    std::vector<stackprinter::Report> reports;
    stackprinter::Options options;
    options.jankThreshold = std::chrono::milliseconds(kThresholdMs);
    options.onReport = [&reports](const stackprinter::Report& report) { reports.push_back(report); };
    {
        stackprinter::Watchdog watchdog(options);
        body(watchdog);
    }
    return reports;
}

/// Checks that each report is of one SlowCallback and of no idle time, and returns their tasks' names.
inline std::vector<std::string> SlowTasks(const std::vector<stackprinter::Report>& reports) {
    std::vector<std::string> names;
    for (const stackprinter::Report& report : reports) {
        CHECK(ElapsedMs(report) >= kSlowMs * 97 / 100);
        CHECK(report.Duration().count() / 1000 < kSlowMs + kIdleMs);
        CHECK_THAT(report.ToJson(), Has("SlowCallback"));
        names.push_back(report.TaskName());
    }
    return names;
}

using Names = std::vector<std::string>;

/// Under the threshold, but two in a row are over it.
[[gnu::noinline]] inline void BriefCallback() {
    usleep(kThresholdMs * 1000 * 3 / 5);
    asm volatile("");
}

/// The second is over its own threshold, and the first only over the thread's.
inline void LoadLevel() {
    const stackprinter::Task task("load level", {std::chrono::seconds(20), std::chrono::seconds(30)});
    SlowCallback();
}
inline void DrawFrame() {
    const stackprinter::Task task("frame", {std::chrono::milliseconds(16)});
    usleep(30'000);
}

inline Names TaskNames(const std::vector<stackprinter::Report>& reports) {
    Names names;
    for (const stackprinter::Report& report : reports) {
        names.push_back(report.TaskName());
    }
    return names;
}

/// Checks that there is one report, of four BriefCallbacks.
inline void CheckOneFreeze(const std::vector<stackprinter::Report>& reports) {
    REQUIRE(reports.size() == 1);
    CHECK(ElapsedMs(reports[0]) >= kThresholdMs * 2);
    CHECK_THAT(reports[0].ToJson(), Has("BriefCallback"));
}

inline std::string Text(const stackprinter::Report& report) {
    std::ostringstream text;
    text << report;
    return text.str();
}
