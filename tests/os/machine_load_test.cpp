#include "os/machine_load.h"

#include "support/catch.h"

using namespace stackprinter;
using namespace stackprinter::detail;
using namespace std::chrono_literals;

TEST_CASE("pressure is the total of the row for some tasks") {
    CHECK(ParsePressure("some avg10=0.00 avg60=1.00 avg300=2.00 total=1234\nfull avg10=0.00 total=9\n") ==
          1234us);
    CHECK_FALSE(ParsePressure("full avg10=0.00 total=9\n"));
    CHECK_FALSE(ParsePressure("some total=99999999999999999999"));
    CHECK_FALSE(ParsePressure(""));
}

TEST_CASE("the load of a span names the cgroup that throttled it, and leaves unknowns unknown") {
    const LoadReading before{
        1s, {100ms, 5ms, std::nullopt}, {{"/a/b", 7ms}, {"/a/b or a parent", 1s}, {"/a", 2s}}};
    LoadReading after{
        2s, {400ms, 5ms, std::nullopt}, {{"/a/b", 7ms}, {"/a/b or a parent", 1610ms}, {"/a", 2600ms}}};
    CHECK(LoadBetween(before, after) == MachineLoad{1s, 300ms, 0ms, std::nullopt, 600ms, "/a"});
    after.throttling.erase("/a");
    CHECK(LoadBetween(before, after).throttledBy == "/a/b or a parent");
    CHECK(LoadBetween(before, before) == MachineLoad{});
}
