// The sections of the `report` format. Each of report_text.cpp, report_stacks.cpp, report_threads.cpp and
// report_context.cpp writes some.
#pragma once

#include <map>
#include <span>
#include <string>

#include "analysis/function_tree.h"
#include "print/page.h"
#include "print/report_text.h"

namespace stackprinter::detail {

class ReportPage {
public:
    ReportPage(const NamedReport& report, const TextOptions& options);

    /// Call it once.
    std::string Write();

private:
    using Samples = std::span<const Sample* const>;
    struct Row;

    void WriteHeadline(const FunctionTree& tree);
    std::string Why() const;
    void WriteOwnerLine();
    std::string BriefPath(const FunctionTree& tree) const;
    void WriteCauses(Samples samples);
    void WriteTasks(Samples samples);
    void StartRow(Nanos time);

    std::vector<Row> RowsOf(const FunctionTree& tree) const;
    void WriteTree(const FunctionTree& tree, Samples samples);
    void WriteStack(const FunctionTree& tree, uint32_t leaf);
    std::string NameOf(const FunctionTree::Node& node) const;
    std::string PlaceOf(const NamedFrame* frame, bool whole) const;

    void WriteWaitChain();
    void WriteSampledThreads();
    void WriteBystanders();
    std::string ThreadName(int32_t tid) const;
    std::string WaitText(const Wait& wait) const;

    std::string CallText(const NamedFrame& frame) const;
    void WritePostingLines();
    void WriteLoad();
    void WriteCounters();
    void WriteContext();
    void WriteNotes();

    const NamedReport& report_;
    const ReportData& data_;
    const bool allFrames_;
    const TreeView view_;
    const SamplesByThread samples_;
    std::map<int32_t, const ThreadInfo*> threads_;
    Page page_;
};

}  // namespace stackprinter::detail
