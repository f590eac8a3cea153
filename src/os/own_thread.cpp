#include "os/own_thread.h"

#include <linux/close_range.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <system_error>

#include "core/per_process.h"
#include "core/text.h"
#include "os/bell.h"
#include "os/proc_files.h"
#include "os/signals.h"

namespace stackprinter::detail {
namespace {

struct OwnThreadCount {
    /// Never above the true number: a thread counts itself in after it starts and out before it ends.
    std::atomic<uint32_t> running{0};
};

[[gnu::tls_model("initial-exec")]] constinit thread_local bool tPrivateDescriptors = false;

void TakePrivateDescriptorTable() {
    // Keeping a copy of the program's stdout would keep its reader from ever seeing the end.
    tPrivateDescriptors = syscall(SYS_close_range, 0, ~0U, CLOSE_RANGE_UNSHARE) == 0;
    if (tPrivateDescriptors) {
        for (int standard = 0; standard < 3; ++standard) {
            File::Open("/", O_PATH).Release();  // So that no stray message lands in a report.
        }
    }
}

}  // namespace

struct OwnThread::State {
    enum Phase { kStarting, kRunning, kEnded };

    void Enter(Phase next) {
        phase = next;
        bell.Ring();
    }

    String name;
    pid_t tid = 0;
    DescriptorTable descriptors = DescriptorTable::kShared;
    std::function<void()> body;
    std::atomic<uint32_t>& count = PerProcess<OwnThreadCount>().running;
    const uint32_t generation = ForkGeneration();
    std::atomic<Phase> phase{kStarting};
    Bell bell;
};

void* OwnThread::Main(void* argument) {
    // A guard, because the user's callback may call pthread_exit.
    struct Running {
        std::shared_ptr<State> state;
        ~Running() {
            state->body = nullptr;
            --state->count;
            state->Enter(State::kEnded);
        }
    } const running{*static_cast<std::shared_ptr<State>*>(argument)};
    State& state = *running.state;
    ++state.count;
    state.tid = gettid();
    prctl(PR_SET_NAME, state.name.c_str());
    if (state.descriptors == DescriptorTable::kPrivate) {
        TakePrivateDescriptorTable();
    }
    state.Enter(State::kRunning);
    state.body();
    return nullptr;
}

pid_t OwnThread::Start(const char* role, DescriptorTable descriptors, std::function<void()> body) {
    auto state = MakeShared<State>();
    state->name = Format("{}{}", kOwnThreadPrefix, role);
    state->descriptors = descriptors;
    state->body = std::move(body);

    const sigset_t blocked = AsynchronousSignals();
    sigset_t before;
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    const int error = pthread_create(&handle_, nullptr, Main, &state);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    if (error != 0) {
        throw std::system_error(error, std::generic_category(), "stackprinter: cannot start a thread");
    }
    state->bell.WaitUntil(Nanos::max(), [&] { return state->phase != State::kStarting; });
    state_ = state;
    return state->tid;
}

bool OwnThread::Join(Nanos deadline) {
    const std::shared_ptr<State> state = std::move(state_);
    if (state == nullptr || state->generation != ForkGeneration()) {
        return state == nullptr;
    }
    if (pthread_equal(handle_, pthread_self()) != 0 ||
        !state->bell.WaitUntil(deadline, [&] { return state->phase == State::kEnded; })) {
        pthread_detach(handle_);
        return false;
    }
    int cancelState = 0;  // Callers are destructors, which must not unwind.
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancelState);
    pthread_join(handle_, nullptr);
    pthread_setcancelstate(cancelState, nullptr);
    return true;
}

bool HasPrivateDescriptors() {
    return tPrivateDescriptors;
}

bool OnlyOwnThreadsRemain() {
    // The main thread stays a zombie, and counted, until the last thread has gone.
    const std::atomic<uint32_t>& count = PerProcess<OwnThreadCount>().running;
    const uint32_t before = count;
    const std::optional<TaskStat> leader = ParseTaskStat(ReadTaskFile(getpid(), "stat"));
    return leader && leader->state == 'Z' && leader->threads == before + 1 && count == before;
}

}  // namespace stackprinter::detail
