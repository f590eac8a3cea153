// The code that a stall is blamed on, and the fingerprint by which stalls with one culprit are grouped.
#pragma once

#include <string>
#include <vector>

#include "analysis/named_report.h"

namespace stackprinter::detail {

/// Points into the NamedReport that it was found in.
struct Culprit {
    /// The program's own functions, outermost first, down to the deepest that holds most of the stall.
    /// If they only run a library's loop, that library function follows, or the nearest with a name.
    /// Empty if most of the stalled thread's time has no stack.
    std::vector<const NamedFrame*> path;
    /// The library function that the last of them called for most of its time; null if none.
    const NamedFrame* call = nullptr;
    Nanos time{};             ///< Spent in the last of them and below it.
    std::string fingerprint;  ///< Sixteen hex digits.
};

Culprit FindCulprit(const NamedReport& report);

/// The fingerprint with no names at all, which is the same wherever the report is read.
std::string AddressFingerprint(const ReportData& report);

}  // namespace stackprinter::detail
