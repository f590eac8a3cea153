#include "commands/report_stream.h"

#include <algorithm>
#include <exception>
#include <map>
#include <mutex>
#include <sstream>
#include <unordered_set>

#include "serialize/report_blob.h"

namespace stackprinter::detail {
namespace {

constexpr size_t kStallsVisitedInOrder = 1000;

class ReportStream {
public:
    using Visit = std::function<void(const LoadedReport&)>;

    explicit ReportStream(const Visit& visit) : visit_(visit) {}

    /// Any thread.
    void Take(LoadedReport&& report) {
        if (!Claim(report)) {
            return;
        }
        try {
            visit_(report);
        } catch (const std::exception&) {
            // The reader would take it for a fault of this one input, and go on.
            const std::lock_guard lock(mutex_);
            failure_ = std::current_exception();
        }
    }

    /// Once all is read.
    uint64_t Finish(Console& console) {
        if (failure_) {
            std::rethrow_exception(failure_);
        }
        std::vector<Held*> oldestFirst;
        for (auto& [id, held] : held_) {
            oldestFirst.push_back(&held);
        }
        std::stable_sort(oldestFirst.begin(), oldestFirst.end(),
                         [](const Held* a, const Held* b) { return a->start < b->start; });
        console.StartProgress("exporting", oldestFirst.size());
        for (Held* held : oldestFirst) {
            std::istringstream blob{std::string(held->blob)};
            try {
                visit_({DecodeReport(blob), std::move(held->names), held->source});
            } catch (const FormatError& error) {
                console.BadInput(held->source, error.what());
            }
            console.Advance(1);
        }
        return claimed_.size() + held_.size();
    }

private:
    struct Held {
        /// A later state is better, and then a blob, which has each sample's time. The name decides the rest.
        auto Merit() const {
            return std::tuple(recovered, duration, names.empty(), std::string_view(source));
        }

        bool recovered = false;
        Nanos duration{};
        Nanos start{};
        RecordedNames names;
        std::string source;
        String blob;
    };

    /// Whether to visit the report now. Otherwise it is held for later, or is a copy to ignore.
    bool Claim(LoadedReport& report) {
        const ReportData& data = report.data;
        const bool recovered = data.outcome == StallOutcome::kRecovered;
        const std::lock_guard lock(mutex_);
        if (failure_ || claimed_.contains(data.id)) {
            return false;
        }
        if (recovered && report.names.empty() && held_.size() + claimed_.size() > kStallsVisitedInOrder) {
            held_.erase(data.id);
            claimed_.insert(data.id);
            return true;
        }
        Held copy{
            recovered,         data.duration, data.start, std::move(report.names), std::move(report.source),
            EncodeReport(data)};
        const auto [best, added] = held_.try_emplace(data.id);
        if (added || copy.Merit() > best->second.Merit()) {
            best->second = std::move(copy);
        }
        return false;
    }

    const Visit& visit_;
    std::mutex mutex_;  // For those below.
    std::unordered_set<uint64_t> claimed_;
    std::map<uint64_t, Held> held_;
    std::exception_ptr failure_;
};

}  // namespace

uint64_t StreamReports(std::span<const std::string> inputs, Console& console,
                       const ReportStream::Visit& visit) {
    ReportStream stream(visit);
    ReadReports(inputs, console, {[&stream](LoadedReport&& report) { stream.Take(std::move(report)); }});
    return stream.Finish(console);
}

}  // namespace stackprinter::detail
