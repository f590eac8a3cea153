#include "delivery/report_queue.h"

namespace stackprinter::detail {

bool ReportQueue::Push(Parcel parcel) {
    {
        const std::lock_guard lock(mutex_);
        std::erase_if(parcels_, [&](const Parcel& older) {
            return older.purpose == Purpose::kRewrite && older.report->id == parcel.report->id;
        });
        if (parcels_.size() >= (parcel.report->kind == StallKind::kHang ? kRoomForHangs : kRoomForJanks)) {
            return false;
        }
        parcels_.push_back(std::move(parcel));
    }
    arrived_.Ring();
    return true;
}

std::optional<Parcel> ReportQueue::Pop() {
    std::optional<Parcel> next;
    arrived_.WaitUntil(Nanos::max(), [&] {
        const std::lock_guard lock(mutex_);
        inHand_ = flow_ == Flow::kOpen && !parcels_.empty();
        if (inHand_) {
            next = std::move(parcels_.front());
            parcels_.pop_front();
        } else {
            finished_.Ring();
        }
        return inHand_ || closed_ || flow_ == Flow::kDismissed;
    });
    return next;
}

void ReportQueue::Close() {
    {
        const std::lock_guard lock(mutex_);
        closed_ = true;
    }
    arrived_.Ring();
}

void ReportQueue::Enter(Flow flow) {
    {
        const std::lock_guard lock(mutex_);
        flow_ = flow;
    }
    arrived_.Ring();
}

bool ReportQueue::Hold(Nanos deadline) {
    Enter(Flow::kHeld);
    return finished_.WaitUntil(deadline, [&] {
        const std::lock_guard lock(mutex_);
        return !inHand_;
    });
}

size_t ReportQueue::Size() {
    const std::lock_guard lock(mutex_);
    return parcels_.size();
}

void ReportQueue::AwaitDrained(Nanos deadline) {
    finished_.WaitUntil(deadline, [&] {
        const std::lock_guard lock(mutex_);
        return parcels_.empty() && !inHand_;
    });
}

}  // namespace stackprinter::detail
