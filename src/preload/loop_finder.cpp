#include "preload/loop_finder.h"

#include <algorithm>

namespace stackprinter::preload {
namespace {

using namespace std::chrono_literals;

// For this long, what looks like a loop may be a part of start-up, and a likelier loop displaces it.
constexpr microseconds kStartUp = 10s;
// Up to this many waits may be the retries of one operation.
constexpr uint64_t kFewTurns = 3;
// A wait that repeats for this long while the loop stays away is the loop now, however unlikely it looks.
// By then a hang has been reported.
constexpr microseconds kAbandoned = 60s;

// Compilers duplicate a loop's call, so one frame may wait on the same sources from two sites.
bool SamePlace(const PollCall& a, const PollCall& b) {
    return a.stack == b.stack && (a.site == b.site || a.sources == b.sources);
}

// Whether `wait` serves the loop's sources: from the loop's place, as a nested loop, or among others.
bool Serves(const PollCall& loop, const PollCall& wait) {
    if (loop.epoll && wait.epoll) {
        return loop.firstSource == wait.firstSource || SamePlace(loop, wait);
    }
    if (SamePlace(loop, wait)) {
        return true;
    }
    const size_t sources = loop.sources.Count();
    const size_t shared = loop.sources.CountShared(wait.sources);
    // Half, since a nested loop leaves out the source whose handler it runs in.
    const bool nested = loop.site == wait.site && 2 * shared >= sources;
    const bool wider = shared == sources && (loop.epoll || wait.sources.Count() > sources);
    return shared > 0 && (nested || wider);
}

}  // namespace

Verdict LoopFinder::OnWait(const PollCall& wait, microseconds hangThreshold) {
    if (loop_ && Serves(loop_->wait, wait)) {
        if (wait.stack >= loop_->wait.stack && !wait.sources.Empty()) {
            loop_->wait = wait;
        }
        CountTurn();
        return Verdict::kLoop;
    }
    if (wait.sources.Empty()) {
        return Verdict::kOther;
    }
    const Evidence evidence = weigh_(wait);
    if (evidence == Evidence::kNone && wait.timeout != 0us) {
        return Verdict::kOther;
    }
    const size_t index = Remember(wait);
    Place& place = others_[index];
    place.evidence = std::max(place.evidence, evidence);
    const bool isLoop =
        loop_ ? Displaces(index, hangThreshold) : place.evidence == Evidence::kServer || place.turns > 1;
    if (place.evidence == Evidence::kNone) {
        return Verdict::kOther;
    }
    if (!isLoop) {
        return loop_ ? Verdict::kOther : Verdict::kCandidate;
    }
    if (!mayBeLoop_()) {
        place.turns = 0;
        return Verdict::kOther;
    }
    Adopt(index);
    return Verdict::kNewLoop;
}

size_t LoopFinder::Remember(const PollCall& wait) {
    auto place = std::find_if(others_.begin(), others_.end(),
                              [&wait](const Place& known) { return SamePlace(known.wait, wait); });
    if (place == others_.end()) {
        if (others_.size() == others_.capacity()) {  // The oldest makes room.
            others_.erase(others_.begin());
            earlier_ -= earlier_ > 0 ? 1 : 0;
        }
        place = others_.insert(others_.end(), Place{.since = now_()});
    }
    place->wait = wait;
    ++place->turns;
    return others_.index_of(place);
}

bool LoopFinder::Displaces(size_t index, microseconds hangThreshold) const {
    const Place& rival = others_[index];
    const bool earlier = index < earlier_;
    if (earlier && rival.turns > loop_->turns) {
        return true;  // What displaced it was one of its own handlers.
    }
    if (rival.wait.timeout == 0us) {
        return false;  // Handlers drain the epoll sets of the libraries that they embed.
    }
    const microseconds now = now_();
    if (rival.turns > kFewTurns && now - rival.since > kAbandoned) {
        return true;
    }
    if (rival.evidence < loop_->evidence || (!earlier && now - loop_->since > kStartUp)) {
        return false;
    }
    if (rival.evidence == loop_->evidence && rival.wait.stack <= loop_->wait.stack) {
        // This is where a handler's wait would be, inlined or not.
        const bool deeper = rival.wait.stack < loop_->wait.stack;
        if (loop_->turns > kFewTurns || (deeper && rival.turns <= kFewTurns)) {
            return false;
        }
    }
    // A short first wait can be left undecided: a jank is reported only if the loop comes back.
    return rival.turns > 1 || rival.wait.timeout > hangThreshold / 2;
}

void LoopFinder::Adopt(size_t index) {
    const Place adopted = others_[index];
    if (loop_) {
        others_[index] = *loop_;
    } else {
        others_.erase(others_.nth(index));
    }
    loop_ = adopted;
    earlier_ = others_.size();
}

bool LoopFinder::Knows(int descriptor) const {
    const auto has = [descriptor](const Place& place) { return place.wait.sources.Has(descriptor); };
    return (loop_ && has(*loop_)) || std::any_of(others_.begin(), others_.end(), has);
}

void LoopFinder::OnClose(int descriptor) {
    const auto ends = [descriptor](Place& place) {
        if (!place.wait.epoll || place.wait.firstSource == descriptor) {
            place.wait.sources.Remove(descriptor);
            place.wait.digest.reset();
        }
        return place.wait.sources.Empty();
    };
    if (loop_ && ends(*loop_)) {
        loop_.reset();
    }
    for (Place& place : others_) {
        if (ends(place)) {
            place.turns = 0;
        }
    }
}

}  // namespace stackprinter::preload
