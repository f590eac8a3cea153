// Durations and times as people write them.
#pragma once

#include <optional>
#include <string_view>

#include "core/quantity.h"
#include "core/report_data.h"

namespace stackprinter::detail {

/// ISO 8601, from "2026-03-01" to "2026-03-01T09:00:00.123456+01:00", as time since the epoch. With no
/// zone it is UTC, in which reports are printed.
std::optional<Nanos> ParseIsoTime(std::string_view text);

}  // namespace stackprinter::detail
