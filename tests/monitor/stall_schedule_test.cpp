#include "monitor/stall_schedule.h"

#include "support/catch.h"

using namespace stackprinter;
using namespace stackprinter::detail;
using namespace std::chrono_literals;

TEST_CASE("a hang is announced once, rewritten at doubling intervals, and aborted once") {
    using enum StallSchedule::Action;
    StallSchedule schedule({150ms, 5s}, 0s, 30s);
    CHECK_FALSE(schedule.OnEnd(150ms - 1ns));
    CHECK(schedule.OnEnd(150ms) == StallKind::kJank);
    CHECK(schedule.OnEnd(5s) == StallKind::kHang);
    std::vector<std::pair<int, StallSchedule::Action>> actions;
    for (int second = 0; second < 90; ++second) {
        if (const auto action = schedule.OnProgress(second * 1s); action != kNothing) {
            actions.emplace_back(second, action);
        }
    }
    CHECK(actions == decltype(actions){{5, kReportHang},
                                       {10, kRewriteHang},
                                       {20, kRewriteHang},
                                       {30, kAbort},
                                       {40, kRewriteHang},
                                       {80, kRewriteHang}});
}

TEST_CASE("the grace period does not count toward a threshold") {
    StallSchedule schedule({150ms, 5s}, 10s, 0s);
    CHECK_FALSE(schedule.OnEnd(10100ms));
    CHECK(schedule.OnEnd(10150ms) == StallKind::kJank);
    CHECK(schedule.OnProgress(14s) == StallSchedule::Action::kNothing);
    CHECK(schedule.OnProgress(15s) == StallSchedule::Action::kReportHang);
}
