#include "analysis/function_tree.h"

#include <algorithm>

namespace stackprinter::detail {
namespace {

/// Two numbers as one key, so that the maps here share their code.
uint64_t PairKey(size_t high, uint32_t low) {
    return uint64_t{high} << 32U | low;
}

bool IsShown(const NamedFunction& function, TreeView view) {
    const bool leftOut = (view == TreeView::kWithoutGlue && function.glue) ||
                         (view == TreeView::kOwnCode && function.runtime) ||
                         (view == TreeView::kProgram && !function.Own());
    return !function.hidden && !leftOut;
}

/// The views that blame is found in.
bool IsFolded(TreeView view) {
    return view == TreeView::kOwnCode || view == TreeView::kProgram;
}

/// Outermost first. A stack with nothing to show keeps its innermost frame, so no time is dropped.
std::vector<uint32_t> ShownFrames(const NamedReport& report, StackId stack, TreeView view) {
    const std::vector<uint32_t> all = report.Stack(stack);
    std::vector<uint32_t> shown;
    std::vector<bool> seen(IsFolded(view) ? report.functions.size() : 0);
    for (auto frame = all.rbegin(); frame != all.rend(); ++frame) {
        const uint32_t index = report.frames[*frame].function;
        const NamedFunction& function = report.functions[index];
        // Without symbols, libc's start-up code can only be told by where it stands.
        const bool startUp = shown.empty() && function.name.empty();
        const bool innards = !shown.empty() && report.frames[*frame].inlined &&
                             report.FunctionOf(report.frames[shown.back()]).runtime;
        if (!IsShown(function, view) || (!seen.empty() && seen[index]) ||
            (view == TreeView::kWithoutGlue && function.runtime && (startUp || innards))) {
            continue;
        }
        shown.push_back(*frame);
        if (!seen.empty()) {
            seen[index] = true;
        }
    }
    if (shown.empty()) {
        shown.push_back(all.front());
    }
    return shown;
}

}  // namespace

SamplesByThread SplitByThread(const ReportData& report) {
    SamplesByThread threads;
    for (const ThreadInfo& thread : report.threads) {
        threads[thread.tid];
    }
    for (const Sample& sample : report.samples) {
        threads[sample.tid].push_back(&sample);
    }
    return threads;
}

FunctionTree::FunctionTree(const NamedReport& report, std::span<const Sample* const> samples, TreeView view)
    : nodes(1) {
    const auto stackKey = [](const Sample& sample) {
        return PairKey(static_cast<size_t>(sample.end), Index(sample.stack));
    };
    std::map<uint64_t, uint64_t> stackTimes;
    for (const Sample* sample : samples) {
        stackTimes[stackKey(*sample)] += static_cast<uint64_t>(sample->weight.count());
    }

    std::map<uint64_t, uint64_t> childOf;     // By parent and function.
    std::map<uint64_t, uint64_t> frameTimes;  // By node and frame.
    const auto descend = [&](uint32_t parent, uint32_t key, const NamedFrame* frame, StackEnd end) {
        const auto [child, added] = childOf.try_emplace(PairKey(parent, key), nodes.size());
        if (added) {
            nodes[parent].children.push_back(static_cast<uint32_t>(nodes.size()));
            nodes.push_back({parent, frame, end});
        }
        return static_cast<uint32_t>(child->second);
    };
    std::map<uint64_t, uint64_t> leafOf;
    for (const Sample* sample : samples) {
        const auto [leaf, added] = leafOf.try_emplace(stackKey(*sample), 0);
        if (added && sample->stack != kNoStack) {
            uint32_t node = 0;
            if (sample->end != StackEnd::kComplete && !IsFolded(view)) {
                node = descend(0, ~static_cast<uint32_t>(sample->end), nullptr, sample->end);
            }
            for (const uint32_t frame : ShownFrames(report, sample->stack, view)) {
                node = descend(node, report.frames[frame].function, &report.frames[frame], sample->end);
                const auto usual = static_cast<uint32_t>(nodes[node].frame - report.frames.data());
                const uint64_t time = frameTimes[PairKey(node, frame)] += stackTimes[leaf->first];
                if (time > frameTimes[PairKey(node, usual)]) {
                    nodes[node].frame = &report.frames[frame];
                }
            }
            leaf->second = node;
        }
        leaves.push_back(static_cast<uint32_t>(leaf->second));
        nodes[leaves.back()].self += sample->weight;
    }

    for (size_t index = nodes.size(); index-- > 0;) {
        Node& node = nodes[index];
        node.total += node.self;
        if (index > 0) {
            nodes[node.parent].total += node.total;
        }
        std::sort(node.children.begin(), node.children.end(), [this](uint32_t a, uint32_t b) {
            return std::pair(nodes[b].total, a) < std::pair(nodes[a].total, b);
        });
    }
}

std::vector<uint32_t> FunctionTree::PathTo(uint32_t node) const {
    std::vector<uint32_t> path;
    for (; node != 0; node = nodes[node].parent) {
        path.push_back(node);
    }
    std::reverse(path.begin(), path.end());
    return path;
}

uint32_t FunctionTree::HeaviestLeaf() const {
    uint32_t node = 0;
    while (!nodes[node].children.empty() &&
           (node == 0 || nodes[nodes[node].children.front()].total >= nodes[node].self)) {
        node = nodes[node].children.front();
    }
    return node;
}

}  // namespace stackprinter::detail
