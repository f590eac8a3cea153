// The stalls of a folder of any size, for work that can take them in any order.
#pragma once

#include <functional>

#include "commands/report_source.h"

namespace stackprinter::detail {

/// Visits the stalls that ReportSource::Load would keep, in memory that does not grow with their blobs: a
/// stall that has ended is visited as soon as it is read, from any thread. The first thousand, and copies
/// that a better one may yet replace, are visited last and oldest first, so a small export has the same bytes
/// each time.
///
/// It does not filter by fingerprint. If `visit` throws, no more stalls are visited, and the exception is
/// passed on. Gives the number visited.
uint64_t StreamReports(ReportSource::Inputs inputs, const SourceOptions& options, Symbolizer& symbolizer,
                       Console& console,
                       const std::function<void(const NamedReport&, const std::string& source)>& visit);

}  // namespace stackprinter::detail
