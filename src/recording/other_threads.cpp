#include "recording/other_threads.h"

#include <algorithm>

#include "os/own_thread.h"

namespace stackprinter::detail {
namespace {

// Each thread that is followed costs a look in every interval.
constexpr size_t kMaxChain = 64;
constexpr size_t kMaxBusyThreads = 16;
// A hang's first report waits this long for threads that are starved or cannot take the signal.
constexpr Nanos kCensusWait = std::chrono::milliseconds(100);

}  // namespace

OtherThreads::OtherThreads(const SamplingContext& context, const Vector<SampledTarget>& watched,
                           ReportBuilder& builder, Nanos origin, Nanos interval)
    : context_(context), watched_(watched), builder_(builder), origin_(origin), interval_(interval) {}

SampledTarget OtherThreads::TargetOf(pid_t tid) const {
    const auto found =
        std::ranges::find(watched_, tid, [](const SampledTarget& target) { return target.probe.tid; });
    return found != watched_.end() ? *found : SampledTarget{{tid}};
}

const SampledThread* OtherThreads::Look(pid_t tid, ThreadRole role, Threads& looked) {
    auto known = following_.extract(tid);
    Box<SampledThread> thread = known ? std::move(known.mapped()) : nullptr;
    if (thread == nullptr) {
        const SampledTarget target = TargetOf(tid);
        if (builder_.AddThread(tid, target.name, role) == nullptr) {
            return nullptr;
        }
        thread = MakeBox<SampledThread>(target, context_, builder_, origin_, std::nullopt, interval_);
    }
    const SampledThread* result = thread->Step() ? thread.get() : nullptr;
    looked[tid] = std::move(thread);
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
        for (const SampledTarget& target : watched_) {
            const pid_t tid = target.probe.tid;
            if (tid == stalled.Tid() || target.label->stretch.load() == 0 || looked.contains(tid)) {
                continue;
            }
            if (looked.size() == kMaxBusyThreads) {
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
    for (const auto& [tid, thread] : following_) {
        thread->AppendPending(samples);
    }
}

void OtherThreads::BeginCensus() {
    Vector<ProbeTarget> targets;
    const Vector<pid_t> tids = ListThreads();
    for (const pid_t tid : tids) {
        if (tid != builder_.Header().Stalled().tid && !following_.contains(tid)) {
            targets.push_back(TargetOf(tid).probe);
        }
    }
    std::erase_if(targets, [](const ProbeTarget& target) {
        return KernelThreadName(target.tid).starts_with(kOwnThreadPrefix);
    });
    if (tids.empty()) {
        builder_.Note("The other threads are not listed: /proc/self/task cannot be read.");
    }
    census_ = MakeBox<StackCensus>(std::move(targets), context_.options, context_.unwinder);
}

bool OtherThreads::PollCensus(bool hurry) {
    const auto visit = [this](const CensusAnswer& answer) { AddBystander(answer); };
    if (census_ == nullptr) {
        return true;
    }
    const size_t unasked = census_->Unasked();
    const bool complete = census_->Poll(std::ref(visit));
    if (census_->Unasked() < unasked) {
        censusDeadline_ = MonotonicNow() + kCensusWait;
    }
    if (complete || hurry || MonotonicNow() >= censusDeadline_) {
        census_->GiveUp(std::ref(visit));
        census_.reset();
    }
    return census_ == nullptr;
}

void OtherThreads::AddBystander(const CensusAnswer& answer) {
    ThreadInfo* thread =
        answer.gone ? nullptr
                    : builder_.AddThread(answer.tid, TargetOf(answer.tid).name, ThreadRole::kBystander);
    if (thread == nullptr) {
        return;
    }
    thread->waitsFor = answer.reason.wait.owner != 0 ? answer.reason.wait.owner : thread->waitsFor;
    Sample sample{.tid = answer.tid,
                  .state = answer.reason.cause,
                  .wait = builder_.AddWait(answer.reason.wait),
                  .time = MonotonicNow() - origin_};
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
