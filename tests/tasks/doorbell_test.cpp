#include "tasks/doorbell.h"

#include <thread>

#include "support/catch.h"

using namespace stackprinter;
using namespace stackprinter::detail;
using namespace std::chrono_literals;

TEST_CASE("the monitor parks in two steps, and a task between them starts it over") {
    Doorbell doorbell;
    CHECK_FALSE(doorbell.NeedsRing());
    CHECK_FALSE(doorbell.Doze());
    CHECK(doorbell.NeedsRing());
    doorbell.Ring();
    CHECK_FALSE(doorbell.Doze());
    CHECK(doorbell.Doze());
    CHECK(doorbell.Doze());
    doorbell.StayAwake();
    CHECK_FALSE(doorbell.NeedsRing());
}

TEST_CASE("no ring or summons is lost, whenever it comes") {
    Doorbell doorbell;
    for (int round = 0; round < 200; ++round) {
        doorbell.Doze();
        REQUIRE(doorbell.Doze());
        const bool rings = round % 2 == 0;
        const Nanos deadline = MonotonicNow() + 30s;
        const std::jthread task([&] { rings ? doorbell.Ring() : doorbell.Summon(); });
        const Nanos due = doorbell.Sleep(deadline, true);
        REQUIRE(MonotonicNow() < deadline);
        REQUIRE((due < deadline) == rings);
        doorbell.StayAwake();
    }
}
