#include "export/sentry_stacks.h"

#include <fmt/format.h>

#include <algorithm>

#include "print/inert_text.h"

namespace stackprinter::detail {
namespace {

/// Sentry drops the middle of a longer stack, where the culprit may be.
constexpr size_t kMaxSentryFrames = 250;
/// Each end of a stack that is cut keeps at least this many.
constexpr size_t kFramesAtEachEnd = 50;

std::string HexAddress(uint64_t address) {
    return fmt::format("{:#x}", address);
}

/// The build id's first 16 bytes as a GUID, whose first three fields are little-endian.
std::string DebugId(std::string_view buildId) {
    std::string hex(buildId);
    hex.resize(32, '0');
    const auto swapped = [&hex](size_t first, size_t end) {
        std::string field;
        for (size_t at = end; at > first; at -= 2) {
            field += hex.substr(at - 2, 2);
        }
        return field;
    };
    return fmt::format("{}-{}-{}-{}-{}", swapped(0, 8), swapped(8, 12), swapped(12, 16), hex.substr(16, 4),
                       hex.substr(20));
}

/// False if its place is unknown, or another module had some of its addresses during the stall.
bool HasOwnAddresses(const ReportData& data, const Module& module) {
    const auto overlaps = [&module](const Module& other) {
        return &other != &module && other.start < module.end && module.start < other.end;
    };
    return module.start < module.end && std::none_of(data.modules.begin(), data.modules.end(), overlaps);
}

nlohmann::json MarkerJson(std::string_view name) {
    return {{"function", name}, {"in_app", false}};
}

/// Keeps both ends and the frames around the one at `depth`, and says what is left out between them.
nlohmann::json WithinLimit(nlohmann::json frames, size_t depth) {
    if (frames.size() <= kMaxSentryFrames) {
        return frames;
    }
    constexpr size_t kAround = kMaxSentryFrames - 2 * (kFramesAtEachEnd + 1);
    const size_t tail = frames.size() - kFramesAtEachEnd;
    const size_t middle = std::clamp(depth, kFramesAtEachEnd + kAround / 2, tail - kAround / 2) - kAround / 2;
    nlohmann::json kept = nlohmann::json::array();
    size_t next = 0;
    for (const auto& [first, count] : {std::pair(size_t{0}, kFramesAtEachEnd), std::pair(middle, kAround),
                                       std::pair(tail, kFramesAtEachEnd)}) {
        if (first > next) {
            kept.push_back(MarkerJson(fmt::format("[{} frames left out]", first - next)));
        }
        for (next = first; next < first + count; ++next) {
            kept.push_back(std::move(frames[next]));
        }
    }
    return kept;
}

}  // namespace

SentryStacks::SentryStacks(const Timeline& timeline)
    : timeline_(timeline), samples_(SplitByThread(timeline.data)) {
    for (const Module& module : timeline.data.modules) {
        const bool hex = module.buildId.find_first_not_of("0123456789abcdef") == String::npos;
        if (module.buildId.empty() || !hex) {
            continue;
        }
        imageOf_[&module] = images_.size();
        images_.push_back({{"type", "elf"},
                           {"code_file", Printable(module.path)},
                           {"code_id", std::string(module.buildId)},
                           {"debug_id", DebugId(module.buildId)},
                           {"image_addr", HexAddress(module.start)},
                           {"image_size", module.end - module.start},
                           {"image_vmaddr", HexAddress(module.start - module.bias)}});
    }
}

nlohmann::json SentryStacks::StackTrace(int32_t tid) const {
    const FunctionTree tree(timeline_.report, samples_.at(tid), TreeView::kEverything);
    const TimelineFrame* culprit = tid == timeline_.data.Stalled().tid ? CulpritFrame(timeline_) : nullptr;
    nlohmann::json frames = nlohmann::json::array();
    std::optional<size_t> culpritDepth;
    for (const uint32_t index : tree.PathTo(tree.HeaviestLeaf())) {
        const FunctionTree::Node& node = tree.nodes[index];
        if (node.frame == nullptr) {
            frames.push_back(MarkerJson(EndMarker(node.end)));
            continue;
        }
        const TimelineFrame& frame =
            timeline_.frames[static_cast<size_t>(node.frame - timeline_.report.frames.data())];
        if (!culpritDepth && culprit != nullptr && frame.name == culprit->name) {
            culpritDepth = frames.size();
        }
        frames.push_back(FrameJson(frame));
    }
    if (frames.empty()) {
        return nullptr;
    }
    // Our return addresses already point into their calls.
    return {{"frames", WithinLimit(std::move(frames), culpritDepth.value_or(0))},
            {"instruction_addr_adjustment", "none"}};
}

nlohmann::json SentryStacks::FrameJson(const TimelineFrame& frame) const {
    nlohmann::json json{{"function", Printable(frame.name)}, {"in_app", frame.own}};
    if (!frame.file.empty()) {
        json["abs_path"] = Printable(frame.file);
        json["filename"] = Printable(BaseName(frame.file));
    }
    if (frame.line != 0) {
        json["lineno"] = frame.line;
    }
    if (frame.module == nullptr) {
        // Sentry would look for a native frame's image, and report the lack of one as an error.
        json["platform"] = frame.file.ends_with(".py") ? "python" : "other";
        return json;
    }
    json["package"] = Printable(frame.module->path);
    AddAddress(frame, json);
    if (!frame.file.empty()) {
        // Otherwise Sentry would expand each function that was inlined at an address into all of them again.
        json["data"]["symbolicator_status"] = "symbolicated";
    }
    return json;
}

void SentryStacks::AddAddress(const TimelineFrame& frame, nlohmann::json& json) const {
    const Module& module = *frame.module;
    const uint64_t pc = frame.origin->address + module.bias;
    if (HasOwnAddresses(timeline_.data, module)) {
        json["instruction_addr"] = HexAddress(pc);
    } else if (const auto image = imageOf_.find(&module); image != imageOf_.end()) {
        json["instruction_addr"] = HexAddress(pc - module.start);
        json["addr_mode"] = fmt::format("rel:{}", image->second);
    }
}

}  // namespace stackprinter::detail
