#include "recording/other_threads.h"

#include <algorithm>

#include "core/text.h"

namespace stackprinter::detail {
namespace {

// Each thread that is followed costs a look in every interval.
constexpr size_t kMaxChain = 64;
constexpr size_t kMaxBusyThreads = 16;
// A hang's first report waits this long for threads that are starved or cannot take the signal.
constexpr Nanos kCensusWait = std::chrono::milliseconds(100);

}  // namespace

OtherThreads::OtherThreads(const SamplingContext& context, Roster& roster, ReportBuilder& builder,
                           Nanos origin, Nanos interval)
    : context_(context), roster_(roster), builder_(builder), origin_(origin), interval_(interval) {}

OtherThreads::Followed::Followed(OtherThreads& others, pid_t tid)
    : permit(others.roster_, tid),
      thread(others.roster_.TargetOf(tid), others.context_, others.builder_, others.origin_, std::nullopt,
             others.interval_) {}

const SampledThread* OtherThreads::Look(pid_t tid, ThreadRole role, Threads& looked) {
    auto known = following_.extract(tid);
    Box<Followed> followed = known ? std::move(known.mapped()) : nullptr;
    if (followed == nullptr) {
        const bool allowed = roster_.MayFollow(tid);
        if (!allowed) {
            builder_.Note(
                "Many threads stalled at once. Those that they waited for are sampled in the first reports "
                "only.");
        }
        const bool listed = (allowed || role == ThreadRole::kLockOwner) &&
                            builder_.AddThread(tid, roster_.NameOf(tid), role) != nullptr;
        if (!allowed || !listed) {
            return nullptr;
        }
        followed = MakeBox<Followed>(*this, tid);
    }
    const SampledThread* result = followed->thread.Step() ? &followed->thread : nullptr;
    looked[tid] = std::move(followed);
    return result;
}

void OtherThreads::FollowOwners(const SampledThread& stalled, Threads& looked) {
    Vector<const SampledThread*> chain;
    for (const SampledThread* waiter = &stalled; waiter != nullptr;) {
        const pid_t owner = waiter->Waiting() != nullptr ? waiter->Waiting()->wait.owner : 0;
        if (owner == 0) {
            return;
        }
        builder_.FindThread(waiter->Tid())->waitsFor = owner;
        chain.push_back(waiter);
        const auto cycle = std::ranges::find(chain, owner, &SampledThread::Tid);
        if (cycle != chain.end()) {
            // The looks were not taken at one moment, but if nobody has run since the last, they hold
            // together.
            if (std::all_of(cycle, chain.end(),
                            [](const SampledThread* member) { return member->Stuck(); })) {
                Vector<int32_t>& deadlock = builder_.Header().deadlock;
                deadlock.clear();
                std::transform(cycle, chain.end(), std::back_inserter(deadlock),
                               std::mem_fn(&SampledThread::Tid));
            }
            return;
        }
        if (chain.size() > kMaxChain) {
            builder_.Note("The chain of lock owners is followed for 64 threads only.");
            return;
        }
        waiter = Look(owner, ThreadRole::kLockOwner, looked);
    }
}

void OtherThreads::Follow(const SampledThread& stalled) {
    Threads looked;
    const WaitReason* reason = stalled.Waiting();
    if (reason != nullptr && reason->wait.owner != 0) {
        FollowOwners(stalled, looked);
    } else if (reason != nullptr && reason->cause == StallCause::kLock) {
        size_t busy = 0;
        for (const auto& [tid, target] : roster_.Watched()) {
            if (tid == stalled.Tid() || tid == 0 || target.label->stretch.load() == 0 ||
                looked.contains(tid)) {
                continue;
            }
            if (++busy > kMaxBusyThreads) {
                builder_.Note("More than 16 other watched threads were busy; only 16 at a time are sampled.");
                break;
            }
            Look(tid, ThreadRole::kBusy, looked);
        }
    }
    Vector<Sample> rest;
    AppendPending(rest);  // Of those that are no longer followed.
    for (const Sample& sample : rest) {
        builder_.AddSample(sample);
    }
    following_ = std::move(looked);
}

void OtherThreads::AppendPending(Vector<Sample>& samples) const {
    for (const auto& [tid, followed] : following_) {
        followed->thread.AppendPending(samples);
    }
}

void OtherThreads::BeginCensus() {
    const ReportData& header = builder_.Header();
    if (const uint64_t taker = roster_.ClaimCensus(header.id, origin_, context_.clock.Now());
        taker != header.id) {
        builder_.Note(Format(
            "Another thread hung at the same time. The other threads are in its report, {:016x}.", taker));
        return;
    }
    Vector<pid_t> tids = context_.process.ProgramThreads();
    if (tids.empty()) {
        builder_.Note("The other threads are not listed: /proc/self/task cannot be read.");
    }
    std::erase_if(tids, [&](pid_t tid) { return tid == header.Stalled().tid || following_.contains(tid); });
    const auto open = [this](pid_t tid) { return roster_.TargetOf(tid).probe; };
    census_ = MakeBox<StackCensus>(tids, open, context_.clock, context_.options, context_.unwinder);
}

bool OtherThreads::PollCensus(bool hurry) {
    const auto visit = [this](const CensusAnswer& answer) { AddBystander(answer); };
    if (census_ == nullptr) {
        return true;
    }
    const size_t unasked = census_->Unasked();
    const bool complete = census_->Poll(std::ref(visit));
    if (census_->Unasked() < unasked) {
        censusDeadline_ = context_.clock.Now() + kCensusWait;
    }
    if (complete || hurry || context_.clock.Now() >= censusDeadline_) {
        census_->GiveUp(std::ref(visit));
        census_.reset();
    }
    return census_ == nullptr;
}

void OtherThreads::AddBystander(const CensusAnswer& answer) {
    ThreadInfo* thread =
        answer.gone ? nullptr
                    : builder_.AddThread(answer.tid, roster_.NameOf(answer.tid), ThreadRole::kBystander);
    if (thread == nullptr) {
        return;
    }
    thread->waitsFor = answer.reason.wait.owner != 0 ? answer.reason.wait.owner : thread->waitsFor;
    Sample sample{.tid = answer.tid,
                  .state = answer.reason.cause,
                  .wait = builder_.AddWait(answer.reason.wait),
                  .time = context_.clock.Now() - origin_};
    if (answer.copy) {
        const WalkedStack& stack = context_.unwinder.Unwind(*answer.copy);
        // A blocked thread was copied just now, and stays in its modules while it waits.
        const bool blocked = answer.reason.cause != StallCause::kRunning;
        builder_.SetStack(sample, stack,
                          blocked || context_.unwinder.space.SettledSince(answer.changesBefore));
    } else {
        builder_.CountLost(answer.problem.empty() ? "a thread did not answer in time" : answer.problem);
    }
    builder_.AddSample(sample);
}

}  // namespace stackprinter::detail
