// The commands that read reports or snapshots. Each writes to standard output and returns the tool's exit
// status.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "commands/report_source.h"

namespace stackprinter::detail {

/// What the command line gave. Each command reads its own part.
struct ReportOptions {
    std::vector<std::string> inputs;  ///< For diff, the old and the new.
    SourceOptions source;
    std::string format;
    bool color = false;

    bool allFrames = false;
    std::string mapsFile;

    std::string output;

    std::optional<Nanos> timeBudget;
    std::optional<uint64_t> countBudget;

    double oldDivisor = 1;
    double newDivisor = 1;
    double tolerancePercent = 10;
};

int RunPrint(const ReportOptions& options, Console& console);
int RunExport(const ReportOptions& options, Console& console);
int RunSummary(const ReportOptions& options, Console& console);
int RunDiff(const ReportOptions& options, Console& console);
int RunUnwind(const ReportOptions& options, Console& console);

}  // namespace stackprinter::detail
