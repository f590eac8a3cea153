#include "preload/privilege_change.h"

#include "preload/loop_thread.h"
#include "preload/process.h"
#include "preload/safe_call.h"
#include "preload/seccomp_filter.h"

namespace stackprinter::preload {
namespace {

constinit std::atomic<bool> followedTemporaryChange = false;

bool IsOurConcern() {
    return IsActive() && IsOwnProcess();
}

// What only a worker gives up, the program still has. And the worker's sandbox would cost us our files.
bool OurThreadsFollowThisOne() {
    return IsFirstThread() || !OurThreadsFollowFirstThread() || HasFirstThreadExited();
}

// Libraries probe the kernel's features with filters that cannot be read.
bool WillBeRefused(const sock_fprog* filter) {
    return filter == nullptr || filter->filter == nullptr || filter->len == 0;
}

}  // namespace

PrivilegeChange::PrivilegeChange(Change change)
    : change_(change != Change::kNone && IsOurConcern() ? change : Change::kNone) {
    const OurCode ours;
    bool stepAside = false;
    switch (change_) {
        case Change::kNone:
        case Change::kOwnIds:
        case Change::kFileAccess:
            break;
        case Change::kAllThreads:
            // Threads that are alike get the same result, so a seteuid for each request restarts nothing.
            stepAside = !HasWatchdog() || Credentials::OfThisThread().Digest() != OurThreadsCredentials();
            break;
        case Change::kOwnLimits:
            stepAside = OurThreadsFollowThisOne();
            break;
        case Change::kNamespaces:
            stepAside = IsFirstThread();  // Any other has company, with or without us.
            break;
        case Change::kWholeProcess:
            stepAside = true;
            break;
    }
    if (stepAside) {
        aside_.emplace();
    } else if (change_ == Change::kOwnIds && HasWatchdog()) {
        before_ = Credentials::OfThisThread();
    }
}

PrivilegeChange::~PrivilegeChange() {
    if (change_ == Change::kNone || aside_ || !HasWatchdog()) {
        return;
    }
    const OurCode ours;
    if (change_ == Change::kAllThreads) {
        SetOurThreadsCredentials(Credentials::OfThisThread().Digest());
    } else if ((change_ == Change::kOwnIds || change_ == Change::kFileAccess) && OurThreadsFollowThisOne()) {
        FollowOwnChange();
    }
}

// What the thread can take back it has not given up. Following that at once, each time, would cut every
// request of a file server in pieces. So after the first such change we follow at the loop's next wait, if
// the thread has not changed back by then.
void PrivilegeChange::FollowOwnChange() const {
    const Credentials now = Credentials::OfThisThread();
    const bool temporary =
        change_ == Change::kFileAccess ? now.CanSetGroups() : before_ && now.CanRegain(*before_);
    if (change_ == Change::kOwnIds && now.Digest() == OurThreadsCredentials()) {
        SetStepAsideDue(false);
    } else if (temporary && followedTemporaryChange.exchange(true)) {
        SetStepAsideDue(true);
    } else {
        const SteppedAside restart;
    }
}

void BeforeLosingAccess() {
    if (IsOurConcern()) {
        LoadEngineEarly();
    }
}

Change BeforeSeccomp(bool strict, const sock_fprog* filter) {
    if (!strict && WillBeRefused(filter)) {
        return Change::kNone;
    }
    if (!strict && OnlyAllowsOrRefuses({filter->filter, filter->len})) {
        BeforeLosingAccess();
        return Change::kOwnLimits;
    }
    if (IsOurConcern()) {
        StopForGood("the program installs a seccomp filter that our system calls could set off");
    }
    return Change::kNone;
}

}  // namespace stackprinter::preload
