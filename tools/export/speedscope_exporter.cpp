// speedscope: a "sampled" profile for each stall, in time order, so that its first view is a timeline.
#include <fmt/format.h>

#include "export/formats.h"
#include "export/frame_table.h"
#include "export/json_stream.h"
#include "export/labels.h"

namespace stackprinter::detail {
namespace {

class SpeedscopeExporter final : public Exporter {
public:
    explicit SpeedscopeExporter(std::ostream& out) : out_(out), profiles_(out) {
        out_ << R"({"$schema":"https://www.speedscope.app/file-format-schema.json",)"
             << R"("exporter":"stackprinter","name":"Stalls","profiles":[)";
    }

    void Add(const Timeline& timeline) override {
        std::vector<uint32_t> entryOf;
        entryOf.reserve(timeline.frames.size());
        for (const TimelineFrame& frame : timeline.frames) {
            entryOf.push_back(frames_.Add(frame));
        }
        for (const Track& track : timeline.tracks) {
            if (track.counted) {
                AddProfile(timeline, track, entryOf);
            }
        }
    }

    void Finish() override {
        out_ << "\n],\"shared\":{\"frames\":[";
        JsonElements frames(out_);
        for (const FrameTable::Entry& entry : frames_.Entries()) {
            const FrameTable::Function& function = frames_.Functions()[entry.function];
            nlohmann::json frame{{"name", function.name}};
            if (const std::string& place = entry.file.empty() ? function.module : entry.file;
                !place.empty()) {
                frame["file"] = place;
            }
            if (entry.line != 0) {
                frame["line"] = entry.line;
            }
            frames.Write(frame);
        }
        out_ << "\n]}}\n";
    }

private:
    void AddProfile(const Timeline& timeline, const Track& track, const std::vector<uint32_t>& entryOf) {
        const ReportData& data = timeline.data;
        nlohmann::json profile{
            {"type", "sampled"},
            {"name",
             fmt::format("{}: {} ms {} on {}, {:016x}", TaskLabel(data), MillisLabel(timeline.durationUs),
                         ToString(data.kind), ThreadLabel(*track.thread), data.id)},
            {"unit", "microseconds"},
            {"startValue", 0},
            {"endValue", timeline.durationUs},
        };
        nlohmann::json& samples = profile["samples"] = nlohmann::json::array();
        nlohmann::json& weights = profile["weights"] = nlohmann::json::array();
        for (const Span& span : track.spans) {
            nlohmann::json& stack = samples.emplace_back(nlohmann::json::array());
            for (const uint32_t frame : timeline.stacks[span.stack].frames) {
                stack.push_back(entryOf[frame]);
            }
            weights.push_back(span.us);
        }
        profiles_.Write(profile);
    }

    std::ostream& out_;
    JsonElements profiles_;
    FrameTable frames_{FrameTable::Lines::kOfScripts};
};

}  // namespace

std::unique_ptr<Exporter> MakeSpeedscopeExporter(std::ostream& out) {
    return std::make_unique<SpeedscopeExporter>(out);
}

}  // namespace stackprinter::detail
