// What the tests of the exporters, and of the programs that read their output, share. Users link sp_export.
#pragma once

#include <sstream>
#include <string>
#include <vector>

#include "analysis/named_report.h"
#include "export/exporter.h"
#include "support/sample_reports.h"

namespace testing {

inline std::string Export(std::string_view format, std::vector<SampleReport> reports,
                          const spd::FunctionFilter& hide = {}) {
    std::ostringstream out;
    const auto exporter = spd::MakeExporter(format, out);
    for (SampleReport& report : reports) {
        // The task stands in for the file's name, so that a hostile report has a hostile one.
        exporter->Add(spd::NamedReport(report.data, report, hide), report.data.task + ".spr");
    }
    exporter->Finish();
    return out.str();
}

/// 100 ms: 40 complete, 20 guessed, 25 with no unwind table, 10 starved with no stack, 5 unaccounted for.
inline SampleReport SampleDoubtful() {
    SampleReport report(0xd0b7000000000001);
    report.data.task = "draw";
    report.Add({"main", "Draw()"}, 40);
    report.Add({"main", "Draw()"}, 20).end = sp::StackEnd::kGuessed;
    report.Add({"Blit()"}, 25).end = sp::StackEnd::kNoUnwindInfo;
    report.Add({}, 10, sp::StallCause::kStarved);
    report.data.duration += std::chrono::milliseconds(5);
    return report;
}

/// 812 + 5000 + 200 + 100 ms, in 80 + 1 + 1 + 3 samples. All start at once, on one thread.
inline std::vector<SampleReport> SampleMix() {
    return {SampleJank(), SampleDeadlock(), SampleHostile(), SampleDoubtful()};
}

}  // namespace testing
