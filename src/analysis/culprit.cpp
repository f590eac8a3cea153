#include "analysis/culprit.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/function_names.h"
#include "analysis/function_tree.h"

namespace stackprinter::detail {
namespace {

// Blame moves to a callee that has most of its caller's time in one stretch, or nearly all of it in pieces.
// Callees that take turns are the leaves of their caller's loop. Which of them leads is chance, so a
// simple majority would give one stall several fingerprints.
constexpr double kShareInOneStretch = 0.67;  // Two samples of three are not enough.
constexpr double kShareInPieces = 0.85;
/// A stray sample outside a stretch does not make it pieces.
constexpr double kPurityOfOneStretch = 0.9;

/// A running sample this heavy is one long system call, and not a late tick.
constexpr Nanos kLongCall = std::chrono::milliseconds(100);

/// On a busy machine it is chance which of the samples taken on a CPU carry the late ticks and the starved
/// time, and one can outweigh all others. So they share the running time equally.
std::vector<Sample> WithEvenWeights(std::span<const Sample* const> samples) {
    const auto isTick = [](const Sample& sample) {
        return sample.stack != kNoStack && sample.count > 0 &&
               (sample.state == StallCause::kStarved ||
                (sample.state == StallCause::kRunning && sample.weight / sample.count < kLongCall));
    };
    std::vector<Sample> result;
    result.reserve(samples.size());
    Nanos running{};
    int64_t ticks = 0;
    for (const Sample* sample : samples) {
        if (isTick(result.emplace_back(*sample))) {
            running += sample->state == StallCause::kRunning ? sample->weight : Nanos(0);
            ticks += sample->count;
        }
    }
    for (Sample& sample : result) {
        if (isTick(sample)) {
            sample.weight = std::max<Nanos>(running / ticks, std::chrono::microseconds(1)) * sample.count;
        }
    }
    return result;
}

/// For each node, the longest time for which every stack passed through it.
std::vector<Nanos> LongestStretches(const FunctionTree& tree, std::span<const Sample* const> samples) {
    std::vector<Nanos> longest(tree.nodes.size());
    std::vector<Nanos> enteredAt(tree.nodes.size());
    Nanos now{};
    uint32_t current = 0;
    const auto moveTo = [&](uint32_t target) {
        // A parent's index is below its child's, so the two walks meet at the common ancestor.
        uint32_t entering = target;
        while (current != entering) {
            if (current > entering) {
                longest[current] = std::max(longest[current], now - enteredAt[current]);
                current = tree.nodes[current].parent;
            } else {
                enteredAt[entering] = now;
                entering = tree.nodes[entering].parent;
            }
        }
        current = target;
    };
    for (size_t index = 0; index < samples.size(); ++index) {
        if (tree.leaves[index] != 0 && samples[index]->weight > Nanos(0)) {
            moveTo(tree.leaves[index]);
            now += samples[index]->weight;
        }
    }
    moveTo(0);
    return longest;
}

uint32_t BlamedNode(const FunctionTree& tree, std::span<const Sample* const> samples) {
    if (tree.nodes.front().children.empty()) {
        return 0;
    }
    const std::vector<Nanos> stretches = LongestStretches(tree, samples);
    // Partial stacks have roots of their own, and count neither for nor against a callee of this one.
    uint32_t node = tree.nodes.front().children.front();
    const Nanos whole = tree.nodes[node].total;
    while (!tree.nodes[node].children.empty()) {
        const uint32_t child = tree.nodes[node].children.front();
        const Nanos caller = tree.nodes[node].total;
        const Nanos callee = tree.nodes[child].total;
        const bool oneStretch = stretches[child] >= callee * kPurityOfOneStretch;
        if (callee < whole / 2 || callee < caller * (oneStretch ? kShareInOneStretch : kShareInPieces)) {
            break;
        }
        node = child;
    }
    return node;
}

/// A name holds across rebuilds. Without one, a place in one build holds across machines and ASLR.
std::string IdentityOf(const NamedFunction& function) {
    if (!function.name.empty()) {
        return StableName(function.label);
    }
    if (function.module == nullptr) {
        return "?";
    }
    const Module& module = *function.module;
    return fmt::format("{}/{:x}+{:x}", module.buildId.empty() ? BaseName(module.path) : module.buildId,
                       module.unwindHash, function.start);
}

/// FNV-1a. Users keep fingerprints, so this must not vary with the platform or a library's version.
uint64_t StableHash(std::string_view text) {
    uint64_t hash = 0xcbf29ce484222325;
    for (const char letter : text) {
        hash = (hash ^ static_cast<uint8_t>(letter)) * 0x100000001b3;
    }
    return hash;
}

}  // namespace

Culprit FindCulprit(const NamedReport& report) {
    const std::vector<const Sample*> samples = SplitByThread(report.data)[report.data.Stalled().tid];
    const std::vector<Sample> weighed = WithEvenWeights(samples);
    std::vector<const Sample*> evidence;
    evidence.reserve(weighed.size());
    for (const Sample& sample : weighed) {
        evidence.push_back(&sample);
    }
    const FunctionTree tree(report, evidence, TreeView::kOwnCode);
    const uint32_t blamed = BlamedNode(tree, evidence);

    Culprit culprit;
    std::string identity;
    for (const uint32_t node : tree.PathTo(blamed)) {
        culprit.path.push_back(tree.nodes[node].frame);
        identity += IdentityOf(report.FunctionOf(*culprit.path.back())) + '\n';
    }
    std::vector<bool> inside(tree.nodes.size());
    for (uint32_t node = 1; node < inside.size(); ++node) {
        inside[node] = node == blamed || inside[tree.nodes[node].parent];
    }
    for (size_t index = 0; index < samples.size(); ++index) {
        culprit.time += inside[tree.leaves[index]] ? samples[index]->weight : Nanos(0);
    }
    // With no stack, the task is all that tells two stalls apart.
    const std::string_view task = report.data.task;
    culprit.fingerprint = fmt::format("{:016x}", StableHash(identity.empty() ? task : identity));
    return culprit;
}

}  // namespace stackprinter::detail
