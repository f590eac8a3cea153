// Stacks on demand, with no Watchdog. Any thread may call these, but no signal handler.
//
// Another thread that is running is sent SIGURG, in a way that interrupts no system call. The kernel
// puts a signal frame of a few KiB on its stack unless it is watched or has an alternate signal stack.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <memory>
#include <string>
#include <system_error>
#include <vector>

#include <stackprinter/export.h>
#include <stackprinter/options.h>
#include <stackprinter/report.h>
#include <stackprinter/types.h>

namespace stackprinter {

struct StackTrace {
    /// Innermost first. An interrupted pc is exact; a return address points into its call instruction.
    std::vector<uintptr_t> pcs;
    StackEnd end = StackEnd::kTruncated;
    /// If set there are no pcs. It equals one of these std::errc values:
    ///   no_such_process      no thread of this process has the tid
    ///   timed_out            the thread did not answer: it is starved, or cannot take the signal
    ///   result_out_of_range  startDepth lies beyond the stack
    ///   no_message           startDepth is negative and the walk was not complete
    std::error_code error;
};

/// The stack of thread `tid`, waiting at most a second for it. On the calling thread, which 0 also names,
/// frame 0 is the caller. A startDepth from 0 up skips that many inner frames; -n gives the n outermost.
/// maxFrames then keeps the innermost, and `end` is kTruncated if that left any out.
STACKPRINTER_API StackTrace GetStackTrace(pid_t tid, int startDepth = 0, size_t maxFrames = 512);
/// The same with options. Under Signalling::kNever, a thread that does not block within the second gives
/// timed_out. Throws std::invalid_argument for bad options.
STACKPRINTER_API StackTrace GetStackTrace(pid_t tid, int startDepth, size_t maxFrames,
                                          const SamplerOptions& options);

struct ThreadStack {
    pid_t tid = 0;
    std::string name;
    StallCause state = StallCause::kOther;
    StackTrace stack;
};

/// Every thread of the process, by rising tid. Those that have not answered by `timeout` have an error.
STACKPRINTER_API std::vector<ThreadStack> DumpAllThreads(
    std::chrono::microseconds timeout = std::chrono::seconds(1));
/// The same with options, as for GetStackTrace.
STACKPRINTER_API std::vector<ThreadStack> DumpAllThreads(std::chrono::microseconds timeout,
                                                         const SamplerOptions& options);

namespace detail {
class Session;
}

/// Samples chosen threads from its construction until Stop(), with no threshold.
class STACKPRINTER_API SamplingSession {
public:
    /// The first thread is the report's own, and `name` its task. Throws std::invalid_argument for no
    /// threads, a tid that is not in this process, an interval under 1 ms or bad options.
    explicit SamplingSession(const std::vector<pid_t>& tids, std::string_view name = "session",
                             std::chrono::microseconds interval = std::chrono::milliseconds(10),
                             const SamplerOptions& options = {});
    SamplingSession(const SamplingSession&) = delete;
    SamplingSession& operator=(const SamplingSession&) = delete;
    ~SamplingSession();

    /// Ends the session. Later calls return the same report. One thread at a time may call it.
    /// Throws std::logic_error in a forked child.
    Report Stop();

private:
    std::shared_ptr<detail::Session> session_;
};

}  // namespace stackprinter
