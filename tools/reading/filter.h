// Which reports and which frames the user wants. Patterns are shell globs; a name also matches itself.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "analysis/named_report.h"

namespace stackprinter::detail {

/// A report must pass every member. Within a list any one entry will do, except for annotations.
struct ReportFilter {
    bool Admits(const ReportData& report) const;
    /// `shown` is the tool's fingerprint for the report. A whole one may also be what the program got.
    bool AdmitsFingerprint(std::string_view shown, const ReportData& report) const;

    std::vector<std::string> threads;  ///< Patterns for the stalled thread's name, or tids.
    std::vector<std::string> tasks;
    std::vector<std::string> kinds;
    std::vector<std::string> causes;
    std::vector<std::string> fingerprints;  ///< Prefixes.
    std::optional<Nanos> minDuration;
    std::optional<Nanos> maxDuration;
    std::optional<Nanos> since;            ///< The stall began at or after this,
    std::optional<Nanos> until;            ///< and before this.
    std::vector<std::string> annotations;  ///< "KEY=PATTERN", or "KEY" for any value.
};

/// A FunctionFilter.
struct HidePatterns {
    bool operator()(const NamedFunction& function) const;
    bool Empty() const { return functions.empty() && modules.empty(); }

    std::vector<std::string> functions;  ///< For the whole name, or the name without its parameters.
    std::vector<std::string> modules;    ///< For the path, or its last part.
};

/// An OwnerFilter. A pattern is for a module, a source file or a function. One that starts with '!' says what
/// is not the program's own. The last that matches counts.
struct OwnPatterns {
    std::optional<bool> operator()(const NamedFunction& function, std::string_view file) const;

    std::vector<std::string> patterns;
};

}  // namespace stackprinter::detail
