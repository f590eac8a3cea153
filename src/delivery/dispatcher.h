#pragma once

#include <stackprinter/options.h>
#include <stackprinter/stats.h>

#include "delivery/quotas.h"
#include "delivery/report_queue.h"
#include "serialize/report_directory.h"

namespace stackprinter::detail {

/// Tells the program of a report. `unsaved` says that its file was wanted and could not be written.
using Deliver =
    std::function<void(const std::shared_ptr<const ReportData>& report, std::string_view path, bool unsaved)>;

/// A report's way from the monitor, through the writer's thread, to the delivery thread. So a slow disk never
/// stops detection, and a stuck callback never stops the files.
class Dispatcher final : public StallSink {
public:
    Dispatcher(const Options& options, Deliver deliver);

    // The monitor.
    void Submit(ReportData report, Purpose purpose, Tallied& tallied) override;
    void CountFailure() override { ++failed_; }
    /// Lets the two loops end once they have dealt with everything.
    void Close() { toWrite_.Close(); }

    /// The writer's loop. It runs no user code and never calls malloc.
    void RunWriter();
    /// The delivery thread's loop.
    void RunDelivery();

    // Any thread.
    /// No delivery starts after this.
    void Abandon() { abandoned_ = true; }
    void AddFigures(Stats& stats) const;

private:
    void Tally(const ReportData& report, Tallied& tallied);
    void Save(Parcel& parcel);
    [[noreturn]] void Abort(pid_t tid);

    const Deliver deliver_;
    std::optional<ReportDirectory> directory_;
    JankLimiter limiter_;
    DailyBudget budget_;
    ReportQueue toWrite_;
    ReportQueue toDeliver_;
    std::atomic<bool> abandoned_{false};

    std::atomic<uint64_t> janks_{0};
    std::atomic<uint64_t> hangs_{0};
    std::array<std::atomic<int64_t>, kCauseCount> stallNanos_{};
    std::atomic<uint64_t> lostSamples_{0};
    std::atomic<uint64_t> suppressed_{0};
    std::atomic<uint64_t> failed_{0};
};

}  // namespace stackprinter::detail
