// pprof: one sample for each stack, state and task of each report, labelled so that pprof can filter.
#include <fmt/format.h>

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <map>
#include <optional>
#include <tuple>

#include "export/formats.h"
#include "export/pprof_writer.h"

namespace stackprinter::detail {
namespace {

class PprofExporter final : public Exporter {
public:
    explicit PprofExporter(std::ostream& out) : writer_(out) {}

    void Add(const Timeline& timeline) override {
        const ReportData& data = timeline.data;
        earliest_ = std::min(earliest_.value_or(data.start), data.start);
        for (const Module& module : data.modules) {
            if (module.path == data.executable) {
                writer_.AddMapping(module);
            }
        }

        PprofWriter::Labels labels;
        labels.emplace_back(writer_.AddString("report"),
                            writer_.AddUniqueString(fmt::format("{:016x}", data.id)));
        AddLabel(labels, "fingerprint", timeline.stall.fingerprint);
        AddLabel(labels, "kind", ToString(data.kind));
        AddLabel(labels, "outcome", ToString(data.outcome));
        AddLabel(labels, "task", data.task);
        AddLabel(labels, "host", data.host);
        for (const auto& [key, value] : data.annotations) {
            AddLabel(labels, "annotation." + key, value);
        }
        for (const Track& track : timeline.tracks) {
            if (track.counted) {
                AddTrack(timeline, track, labels);
            }
        }
    }

    void Finish() override { writer_.Finish(earliest_.value_or(Nanos{})); }

private:
    /// By the index of their innermost frames, or 0. A report's stacks share most of theirs.
    using KnownLocations = std::vector<uint64_t>;

    void AddLabel(PprofWriter::Labels& labels, std::string_view key, std::string_view value) {
        if (!value.empty()) {
            labels.emplace_back(writer_.AddString(key), writer_.AddString(value));
        }
    }

    void AddTrack(const Timeline& timeline, const Track& track, PprofWriter::Labels labels) {
        std::map<std::tuple<uint32_t, StallCause, std::string_view>, std::pair<uint64_t, uint64_t>> sums;
        for (const Span& span : track.spans) {
            auto& [samples, us] = sums[{span.stack, span.state, span.task}];
            samples += span.samples;
            us += span.us;
        }
        AddLabel(labels, "thread", track.thread->name);
        const size_t sharedLabels = labels.size();
        KnownLocations known(timeline.frames.size());
        for (const auto& [key, sum] : sums) {
            const auto& [stack, state, task] = key;
            labels.resize(sharedLabels);
            AddLabel(labels, "state", ToString(state));
            AddLabel(labels, "inner_task", task == timeline.data.task ? "" : task);
            writer_.AddSample(Locations(timeline, timeline.stacks[stack], known), sum.first, sum.second,
                              labels);
        }
    }

    /// Innermost first. The functions that were inlined at one address share a location.
    std::vector<uint64_t> Locations(const Timeline& timeline, const TimelineStack& stack,
                                    KnownLocations& known) {
        std::vector<uint64_t> locations;
        locations.reserve(stack.frames.size());
        boost::container::small_vector<const TimelineFrame*, 8> atAddress;
        for (size_t depth = stack.frames.size(); depth-- > 0;) {
            const TimelineFrame& frame = timeline.frames[stack.frames[depth]];
            atAddress.push_back(&frame);
            // The function that it was inlined into may be hidden, and may recurse.
            if (!frame.inlined || depth == 0 || stack.frames[depth - 1] <= stack.frames[depth] ||
                timeline.frames[stack.frames[depth - 1]].origin != frame.origin) {
                uint64_t& location = known[stack.frames[depth + atAddress.size() - 1]];
                if (location == 0) {
                    location = writer_.AddLocation({atAddress.data(), atAddress.size()});
                }
                locations.push_back(location);
                atAddress.clear();
            }
        }
        return locations;
    }

    PprofWriter writer_;
    std::optional<Nanos> earliest_;
};

}  // namespace

std::unique_ptr<Exporter> MakePprofExporter(std::ostream& out) {
    return std::make_unique<PprofExporter>(out);
}

}  // namespace stackprinter::detail
