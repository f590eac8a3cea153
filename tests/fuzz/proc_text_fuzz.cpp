// The text of /proc, cgroup and perf map files.
#include "os/proc_text.h"

using namespace stackprinter::detail;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
    const std::string_view text(reinterpret_cast<const char*>(bytes), size);
    ParseBlockedCall(text);
    ParseTaskStat(text);
    ParseTaskStatus(text);
    ParseRunQueueWait(text);
    ParseThrottledTime(text);
    ParseCpuStatPath(text);
    ParseInetSocket(text, 555);
    ParseUnixSocket(text, 555);
    ParseJitSymbol(text);
    ParseLastRun(text);
    ParseStolenAndInterruptTicks(text);
    ParseSocketInode(text);
    ParseAccessMode(text);
    ParseEpollMembers(text);
    HoldsConflictingLock(text, {});
    return 0;
}
