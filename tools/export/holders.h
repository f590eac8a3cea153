// Who held a stall up, in words. Every result is Printable, and a guess says that it is one.
#pragma once

#include <string>
#include <vector>

#include "core/report_data.h"

namespace stackprinter::detail {

/// Why the thread is in the report, such as "lock owner" or "likely holder".
const char* RoleLabel(const ReportData& report, const ThreadInfo& thread);

/// Such as "futex, held by thread 42"; empty if nothing is known.
std::string WaitLabel(const Wait& wait);

/// A sentence for each thread or process that waited for another, the stalled thread's first.
std::vector<std::string> WaitChain(const ReportData& report);

}  // namespace stackprinter::detail
