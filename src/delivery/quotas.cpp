#include "delivery/quotas.h"

#include <algorithm>

namespace stackprinter::detail {

bool JankLimiter::Admit(Nanos now, Nanos duration) {
    if (perMinute_ == 0) {
        return true;
    }
    while (!admitted_.empty() && now - admitted_.front().time >= std::chrono::minutes(1)) {
        admitted_.pop_front();
    }
    const auto comparable = [&](const Admitted& earlier) { return duration < 2 * earlier.duration; };
    if (admitted_.size() >= perMinute_ && std::any_of(admitted_.begin(), admitted_.end(), comparable)) {
        return false;
    }
    admitted_.push_back({now, duration});
    return true;
}

bool DailyBudget::Allows(Nanos now, StallKind kind, uint64_t bytes) const {
    for (const Hour& hour : hours_) {
        bytes += now / std::chrono::hours(1) - hour.number < std::ssize(hours_) ? hour.bytes : 0;
    }
    return cap_ == 0 || bytes <= (kind == StallKind::kHang ? cap_ : cap_ - cap_ / 4);
}

void DailyBudget::Spend(Nanos now, uint64_t bytes) {
    const int64_t number = now / std::chrono::hours(1);
    Hour& hour = hours_[static_cast<size_t>(number) % hours_.size()];
    hour = {number, (hour.number == number ? hour.bytes : 0) + bytes};
}

}  // namespace stackprinter::detail
