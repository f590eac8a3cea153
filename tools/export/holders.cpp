#include "export/holders.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "export/labels.h"
#include "print/inert_text.h"
#include "print/time_text.h"

namespace stackprinter::detail {
namespace {

std::string OwnerPhrase(const Wait& wait) {
    switch (wait.held) {
        case Held::kThread:
            return fmt::format("for thread {} to end", wait.owner);
        case Held::kReadWriteLock:
            return fmt::format("held for writing by thread {}", wait.owner);
        case Held::kStream:
            return fmt::format("on a stdio stream held by thread {}", wait.owner);
        case Held::kInterpreter:
            return fmt::format("on the GIL held by thread {}", wait.owner);
        case Held::kMutex:
        case Held::kOtherLock:
            break;
    }
    return fmt::format("held by thread {}", wait.owner);
}

const char* TiePhrase(ProcessTie tie) {
    switch (tie) {
        case ProcessTie::kChild:
            return ", a child";
        case ProcessTie::kFileLock:
            return ", which holds the file lock";
        case ProcessTie::kPipe:
            return ", at the other end of the pipe";
        case ProcessTie::kSocket:
            return ", at the other end of the socket";
        case ProcessTie::kOther:
            break;
    }
    return "";
}

std::string ProcessLabel(const AwaitedProcess& process) {
    return fmt::format("process {} ({})", Printable(process.name), process.pid);
}

/// `id` is a tid, or the pid of an awaited process.
std::string PartyLabel(const ReportData& report, int32_t id) {
    for (const ThreadInfo& thread : report.threads) {
        if (thread.tid == id) {
            return ThreadLabel(thread);
        }
    }
    for (const AwaitedProcess& process : report.processes) {
        if (process.pid == id) {
            return ProcessLabel(process);
        }
    }
    return fmt::format("thread {}", id);
}

}  // namespace

const char* RoleLabel(const ReportData& report, const ThreadInfo& thread) {
    const auto joins = [&thread](const Wait& wait) {
        return wait.owner == thread.tid && wait.held == Held::kThread;
    };
    const auto suspects = [&thread](const ThreadInfo& other) { return other.likelyWaitsFor == thread.tid; };
    switch (thread.role) {
        case ThreadRole::kSubject:
            return "watched";
        case ThreadRole::kLockOwner:
            return std::any_of(report.waits.begin(), report.waits.end(), joins) ? "being joined"
                                                                                : "lock owner";
        case ThreadRole::kBusy:
            return std::any_of(report.threads.begin(), report.threads.end(), suspects) ? "likely holder"
                                                                                       : "busy meanwhile";
        case ThreadRole::kBystander:
            break;
    }
    return "bystander";
}

std::string WaitLabel(const Wait& wait) {
    std::vector<std::string> parts;
    if (!wait.syscall.empty()) {
        parts.push_back(Printable(wait.syscall));
    }
    if (!wait.target.empty()) {
        parts.push_back("on " + Printable(wait.target));
    }
    if (!wait.wchan.empty()) {
        parts.push_back("in " + Printable(wait.wchan));
    }
    if (wait.owner != 0) {
        parts.push_back(OwnerPhrase(wait));
    }
    return fmt::to_string(fmt::join(parts, ", "));
}

std::vector<std::string> WaitChain(const ReportData& report) {
    std::vector<std::string> chain;
    for (const ThreadInfo& thread : report.threads) {
        if (thread.waitsFor != 0) {
            chain.push_back(
                fmt::format("{} waited for {}", ThreadLabel(thread), PartyLabel(report, thread.waitsFor)));
        }
        if (thread.likelyWaitsFor != 0) {
            chain.push_back(fmt::format("{} likely waited for {}, judging by what the threads did meanwhile",
                                        ThreadLabel(thread), PartyLabel(report, thread.likelyWaitsFor)));
        }
    }
    for (const AwaitedProcess& process : report.processes) {
        chain.push_back(fmt::format("{} {}waited {} for {}{}; its state was {}{}",
                                    PartyLabel(report, process.waiter), process.likely ? "likely " : "",
                                    RoundTime(process.awaited), ProcessLabel(process), TiePhrase(process.tie),
                                    process.stopped ? "stopped" : ToString(process.state),
                                    process.wchan.empty() ? "" : ", in " + Printable(process.wchan)));
    }
    return chain;
}

}  // namespace stackprinter::detail
