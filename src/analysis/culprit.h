// The code that a stall is blamed on, and the fingerprint by which stalls with one culprit are grouped.
#pragma once

#include <string>
#include <vector>

#include "analysis/named_report.h"

namespace stackprinter::detail {

/// Points into the NamedReport that it was found in.
struct Culprit {
    /// The program's own functions, outermost first, down to the deepest that holds most of the stall.
    /// Empty if the stalled thread has no stack.
    std::vector<const NamedFrame*> path;
    Nanos time{};             ///< Spent in the last of them and below it.
    std::string fingerprint;  ///< Sixteen hex digits.
};

Culprit FindCulprit(const NamedReport& report);

}  // namespace stackprinter::detail
