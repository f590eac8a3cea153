// Folded stacks, as flamegraph.pl reads them: "outer;inner microseconds", one distinct stack to a line.
#include <fmt/format.h>

#include <map>
#include <ostream>

#include "export/folded_name.h"
#include "export/formats.h"
#include "export/stack_tree.h"

namespace stackprinter::detail {
namespace {

class FoldedExporter final : public Exporter {
public:
    explicit FoldedExporter(std::ostream& out) : out_(out) {}

    void Add(const Timeline& timeline) override {
        const std::vector<uint32_t> leaves = tree_.Add(timeline);
        const std::vector<uint64_t> times = TimeByStack(timeline);
        nodeUs_.resize(tree_.Nodes().size());
        for (size_t stack = 0; stack < leaves.size(); ++stack) {
            nodeUs_[leaves[stack]] += times[stack];
        }
    }

    void Finish() override {
        std::vector<std::string> names(tree_.Frames().Entries().size());
        for (uint32_t entry = 0; entry < names.size(); ++entry) {
            names[entry] = FoldedName(tree_.Frames(), entry);
        }
        // Functions of one name in two modules make one line.
        std::map<std::string, uint64_t> lines;
        for (uint32_t node = 0; node < nodeUs_.size(); ++node) {
            if (nodeUs_[node] > 0) {
                std::string line;
                for (const uint32_t entry : tree_.PathTo(node)) {
                    line.append(line.empty() ? "" : ";").append(names[entry]);
                }
                lines[line] += nodeUs_[node];
            }
        }
        for (const auto& [line, us] : lines) {
            out_ << fmt::format("{} {}\n", line, us);
        }
    }

private:
    std::ostream& out_;
    StackTree tree_{FrameTable::Lines::kOfScripts};
    std::vector<uint64_t> nodeUs_;
};

}  // namespace

std::unique_ptr<Exporter> MakeFoldedExporter(std::ostream& out) {
    return std::make_unique<FoldedExporter>(out);
}

}  // namespace stackprinter::detail
