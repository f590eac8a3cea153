#include "delivery/quotas.h"

#include "support/catch.h"

using namespace stackprinter;
using namespace stackprinter::detail;
using namespace std::chrono_literals;

TEST_CASE("a jank in every frame for hours keeps to the rate, and a much longer one gets through") {
    JankLimiter limiter(10);
    int admitted = 0;
    for (Nanos now = 0s; now < 3h; now += 100ms) {
        admitted += limiter.Admit(now, 20ms) ? 1 : 0;
    }
    CHECK(admitted == 10 * 180);
    CHECK_FALSE(limiter.Admit(3h - 1ms, 39ms));
    CHECK(limiter.Admit(3h - 1ms, 40ms));
    CHECK_FALSE(limiter.Admit(3h - 1ms, 79ms));
}

TEST_CASE("the daily cap holds for any 24 hours, and keeps a quarter for hangs") {
    DailyBudget budget(1000);
    budget.Spend(100h + 59min, 750);
    CHECK_FALSE(budget.Allows(101h, StallKind::kJank, 1));
    CHECK(budget.Allows(101h, StallKind::kHang, 250));
    CHECK_FALSE(budget.Allows(124h + 58min, StallKind::kHang, 251));
    CHECK(budget.Allows(125h, StallKind::kJank, 750));
    CHECK(DailyBudget(0).Allows(0h, StallKind::kJank, UINT32_MAX));
}
