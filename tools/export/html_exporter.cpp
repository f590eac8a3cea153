// The HTML report: the page in web/, with the stalls written into it as JSON. web/model.js has the schema.
#include "analysis/function_names.h"
#include "export/formats.h"
#include "export/function_table.h"
#include "export/json_stream.h"
#include "export/labels.h"
#include "html_page.h"
#include "print/inert_text.h"
#include "print/time_text.h"

namespace stackprinter::detail {
namespace {

class HtmlExporter final : public Exporter {
public:
    explicit HtmlExporter(std::ostream& out) : out_(out), stalls_(out) {
        out_ << kPageBeforeData << R"({"stalls":[)";
    }

    void Add(const NamedReport& report, std::string_view source) override {
        const Timeline timeline = MakeTimeline(report, source);
        const std::vector<size_t> leaves = AddStacks(timeline);
        nlohmann::json stall;
        stall["fingerprint"] = timeline.stall.fingerprint;
        stall["task"] = TaskLabel(timeline.data);
        stall["kind"] = ToString(timeline.data.kind);
        stall["ongoing"] = timeline.data.outcome == StallOutcome::kOngoing;
        stall["start"] = IsoTime(timeline.data.start);
        stall["us"] = timeline.durationUs;
        stall["facts"] = StallFacts(timeline);
        for (const Track& track : timeline.tracks) {
            nlohmann::json& thread = stall["threads"].emplace_back();
            thread["name"] = ThreadLabel(*track.thread);
            thread["role"] = RoleLabel(track.thread->role);
            thread["counted"] = track.counted;
            thread["spans"] = PageSpans(track, leaves);
        }
        stalls_.Write(stall);
        groups_.Add(timeline.stall);
    }

    void Finish() override {
        JsonElements states = NextArray("states");
        for (size_t state = 0; state < kCauseCount; ++state) {
            states.Write(ToString(static_cast<StallCause>(state)));
        }
        JsonElements frames = NextArray("frames");
        for (const FunctionTable::Function& function : functions_.Functions()) {
            frames.Write({{"name", function.name},
                          {"brief", BriefName(function.name)},
                          {"module", function.module},
                          {"file", function.file},
                          {"marker", function.marker},
                          {"glue", function.glue}});
        }
        JsonElements nodes = NextArray("nodes");
        for (const Node& node : nodes_) {
            nodes.Write(node);
        }
        JsonElements groups = NextArray("groups");
        for (const Group* group : groups_.Ranked()) {
            const std::string culprit = Printable(group->example.CulpritName());
            groups.Write({{"fingerprint", group->example.fingerprint},
                          {"title", BriefName(culprit)},
                          {"culprit", culprit},
                          {"place", CulpritPlace(group->example)},
                          {"cause", ToString(group->Cause())},
                          {"medianUs", RoundToMicros(group->Median())},
                          {"p95Us", RoundToMicros(group->P95())}});
        }
        out_ << "]}" << kPageAfterData;
    }

private:
    using Node = std::pair<size_t, size_t>;  ///< Its parent and its function.
    using PageSpan = std::array<uint64_t, 3>;

    /// Merges the timeline's stacks into the page's one tree, and gives the node where each ends.
    std::vector<size_t> AddStacks(const Timeline& timeline) {
        const std::vector<size_t> functionOf = functions_.Add(timeline);
        std::vector<size_t> leaves;
        for (const TimelineStack& stack : timeline.stacks) {
            size_t node = 0;
            for (const uint32_t frame : stack.frames) {
                const Node child{node, functionOf[frame]};
                const auto [index, added] = nodeIndices_.Add(child);
                if (added) {
                    nodes_.push_back(child);
                }
                node = index + 1;
            }
            leaves.push_back(node);
        }
        return leaves;
    }

    /// The page shows functions and not addresses, so more neighbours are alike than in the track.
    static std::vector<PageSpan> PageSpans(const Track& track, const std::vector<size_t>& leaves) {
        std::vector<PageSpan> spans;
        uint64_t endUs = 0;
        for (const Span& span : track.spans) {
            if (span.startUs > endUs) {
                spans.push_back({span.startUs - endUs, 0, 0});
            }
            const auto state = static_cast<uint64_t>(span.state);
            if (spans.empty() || spans.back()[1] != state || spans.back()[2] != leaves[span.stack]) {
                spans.push_back({0, state, leaves[span.stack]});
            }
            spans.back()[0] += span.us;
            endUs = span.startUs + span.us;
        }
        return spans;
    }

    JsonElements NextArray(std::string_view key) {
        out_ << "],\n\"" << key << "\":[";
        return JsonElements(out_);
    }

    std::ostream& out_;
    JsonElements stalls_;
    FunctionTable functions_;
    Interner<Node> nodeIndices_;
    std::vector<Node> nodes_{{0, 0}};
    Groups groups_;
};

}  // namespace

std::unique_ptr<Exporter> MakeHtmlExporter(std::ostream& out) {
    return std::make_unique<HtmlExporter>(out);
}

}  // namespace stackprinter::detail
