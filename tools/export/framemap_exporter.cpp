// HiviewDFX's frame map: a tree of pcs for each stalled thread, merged over all reports by tid.
#include <map>
#include <stdexcept>

#include "analysis/report_pcs.h"
#include "export/formats.h"
#include "export/timeline.h"
#include "serialize/frame_map.h"

namespace stackprinter::detail {
namespace {

/// Room for 50 million frames, or 500 for each of 100,000 reports. Only the part in use is resident.
constexpr size_t kMergedTableBytes = size_t{1} << 30;

class FrameMapExporter final : public Exporter {
public:
    explicit FrameMapExporter(std::ostream& out) : out_(out), table_(kMergedTableBytes) {}

    void Add(const Timeline& timeline) override {
        const ReportData& data = timeline.data;
        const ReportPcs pcs(data);
        const std::vector<StackId> merged = Merge(pcs.Table());
        for (const ThreadInfo& thread : data.threads) {
            if (IsCounted(data, thread)) {
                std::vector<TimedStack>& samples = samples_[thread.tid];
                for (const TimedStack& sample : pcs.Stacks(thread.tid)) {
                    samples.push_back({sample.time, merged[Index(sample.stack)], sample.count});
                }
            }
        }
    }

    void Finish() override {
        CallTreeBuilder builder(table_);
        FrameMap frameMap;
        for (const auto& [tid, samples] : samples_) {
            frameMap[tid] = builder.Build(samples);
        }
        WriteFrameMap(frameMap, out_);
    }

private:
    /// For each id in `table`, the id of the same stack in ours.
    std::vector<StackId> Merge(const StackTable& table) {
        std::vector<StackId> merged{kNoStack};
        for (uint32_t node = 1; node <= table.Size(); ++node) {
            const uint64_t pc = table.Pc(StackId{node});
            const auto stack = table_.Insert({&pc, 1}, merged[Index(table.Parent(StackId{node}))]);
            if (!stack) {
                throw std::length_error("a frame map holds at most 50 million frames; export fewer reports");
            }
            merged.push_back(*stack);
        }
        return merged;
    }

    std::ostream& out_;
    StackTable table_;
    std::map<int, std::vector<TimedStack>> samples_;
};

}  // namespace

std::unique_ptr<Exporter> MakeFrameMapExporter(std::ostream& out) {
    return std::make_unique<FrameMapExporter>(out);
}

}  // namespace stackprinter::detail
