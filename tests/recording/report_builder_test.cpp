#include "recording/report_builder.h"

#include <unistd.h>

#include <random>

#include "serialize/report_blob.h"
#include "support/catch.h"

using namespace stackprinter;
using namespace stackprinter::detail;
using namespace std::chrono_literals;

TEST_CASE("a long hang is thinned, and keeps its totals") {
    CheckLongHang(15'000, 50);
}

TEST_CASE("a hang of hours in ever new stacks stays within its caps", "[once]") {
    CheckLongHang(150'000, 1'000'000);
}
