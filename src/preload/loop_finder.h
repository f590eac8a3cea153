// Decides which of one thread's waits belong to its event loop.
//
// A handler that blocks in poll, and a loop that starts after a start-up poll, make the same calls; even
// their stacks have the same shape. So the finder goes by repetition, by what is waited for and by depth.
// In doubt it prefers a missed stall to a false one. docs/run.md states the rules for users.
#pragma once

#include <boost/container/static_vector.hpp>
#include <optional>

#include "preload/poll_call.h"

namespace stackprinter::preload {

enum class Verdict : uint8_t {
    kOther,    ///< Not the loop's wait. If a task is open, the wait is part of it.
    kLoop,     ///< The loop's own wait: the open task ends here.
    kNewLoop,  ///< Another loop's. What was taken for a task was not one.
};

/// Allocates nothing and takes no lock.
class LoopFinder {
public:
    using Clock = microseconds (*)();
    using Scale = Evidence (*)(const PollCall&);

    /// Neither function is called for the loop's own waits.
    LoopFinder(Clock now, Scale weigh) : now_(now), weigh_(weigh) {}

    Verdict OnWait(const PollCall& wait, microseconds hangThreshold);

    /// Whether closing this descriptor could change anything.
    bool Knows(int descriptor) const;
    /// A loop whose sources have all been closed is over.
    void OnClose(int descriptor);

    bool HasLoop() const { return loop_.has_value(); }

private:
    /// Where a wait has been seen.
    struct Place {
        PollCall wait;
        Evidence evidence = Evidence::kNone;
        uint64_t turns = 0;
        microseconds since{0};
    };

    size_t Remember(const PollCall& wait);
    bool Displaces(size_t index, microseconds hangThreshold) const;
    void Adopt(size_t index);

    Clock now_;
    Scale weigh_;
    std::optional<Place> loop_;
    /// The first `earlier_` were seen before the loop began; the rest since it last waited.
    boost::container::static_vector<Place, 4> others_;
    size_t earlier_ = 0;
};

}  // namespace stackprinter::preload
