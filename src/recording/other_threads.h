#pragma once

#include "recording/roster.h"
#include "sampler/stack_census.h"

namespace stackprinter::detail {

/// Samples the threads that may explain a stall: those that the stalled one waits for and, in a hang, all.
/// No method waits for a thread, or calls malloc.
class OtherThreads {
public:
    OtherThreads(const SamplingContext& context, Roster& roster, ReportBuilder& builder, Nanos origin,
                 Nanos interval);

    /// Looks once at the chain of lock owners that `stalled` waits for, or at the busy watched threads if
    /// its lock has no known owner. A cycle in which nobody has moved is recorded as a deadlock.
    void Follow(const SampledThread& stalled);

    /// Begins to take one stack of every thread that the report does not have yet. If another report has done
    /// that since this stall began, this one only points to it.
    void BeginCensus();
    /// Returns whether the census is over. It gives up on the rest when its time has run out, or on `hurry`.
    bool PollCensus(bool hurry);

    void AppendPending(Vector<Sample>& samples) const;

private:
    struct Followed {
        Followed(OtherThreads& others, pid_t tid);

        Roster::Permit permit;
        SampledThread thread;
    };
    using Threads = Map<pid_t, Box<Followed>>;

    const SampledThread* Look(pid_t tid, ThreadRole role, Threads& looked);
    void FollowOwners(const SampledThread& stalled, Threads& looked);
    void AddBystander(const CensusAnswer& answer);

    const SamplingContext& context_;
    Roster& roster_;
    ReportBuilder& builder_;
    const Nanos origin_;
    const Nanos interval_;
    Threads following_;
    Box<StackCensus> census_;
    Nanos censusDeadline_{};
};

}  // namespace stackprinter::detail
