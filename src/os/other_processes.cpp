#include "os/other_processes.h"

#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "core/text.h"
#include "os/proc_files.h"

namespace stackprinter::detail {
namespace {

constexpr size_t kMaxParentThreads = 64;
constexpr uint64_t kMaxDescriptorTable = 8192;
/// Enough for a few dozen locks, or members of an epoll set.
constexpr size_t kMaxDescriptorInfo = 4096;

/// A container's filter, which its first process has too, refuses calls with an error. One that the program
/// or its service manager added may kill.
bool MayOpenSocket() {
    const String own = ReadSmallFile("/proc/thread-self/status");
    if (KeyedNumber(own, "Seccomp:").value_or(0) == 0) {
        return true;
    }
    return KeyedNumber(own, "Seccomp_filters:") == 1 && getpid() != 1 &&
           KeyedNumber(ReadSmallFile("/proc/1/status"), "Seccomp_filters:") == 1;
}

}  // namespace

Vector<pid_t> ListProcesses() {
    Vector<pid_t> pids = NumbersIn("/proc");
    std::ranges::reverse(pids);
    return pids;
}

Vector<pid_t> ChildrenOfThread(pid_t pid, pid_t tid) {
    const String list = ReadSmallFile(Format("/proc/{}/task/{}/children", pid, tid).c_str());
    std::string_view rest = list;
    Vector<pid_t> children;
    while (const auto child = ParseNumber<pid_t>(TakeWord(rest))) {
        children.push_back(*child);
    }
    return children;
}

Vector<pid_t> ChildrenOfProcess(pid_t pid) {
    Vector<pid_t> tids = NumbersIn(Format("/proc/{}/task", pid).c_str());
    tids.resize(std::min(tids.size(), kMaxParentThreads));
    Vector<pid_t> children;
    for (const pid_t tid : tids) {
        std::ranges::copy(ChildrenOfThread(pid, tid), std::back_inserter(children));
    }
    return children;
}

Vector<int> DescriptorsOf(pid_t pid) {
    const auto size = KeyedNumber(ReadSmallFile(Format("/proc/{}/status", pid).c_str()), "FDSize:");
    return size > 0U && size <= kMaxDescriptorTable ? NumbersIn(Format("/proc/{}/fd", pid).c_str())
                                                    : Vector<int>();
}

String DescriptorInfo(pid_t pid, int descriptor) {
    return File::Open(Format("/proc/{}/fdinfo/{}", pid, descriptor).c_str())
        .ReadAll(kMaxDescriptorInfo)
        .value_or(String());
}

String DescriptorLink(pid_t pid, int descriptor) {
    return ReadLink(Format("/proc/{}/fd/{}", pid, descriptor).c_str());
}

std::optional<uint64_t> UnixPeerOf(uint64_t inode) {
    if (!MayOpenSocket()) {
        return std::nullopt;
    }
    const File link(
        syscall(SYS_socket, AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG));
    constexpr uint32_t kAny = UINT32_MAX;
    const struct {
        nlmsghdr header;
        unix_diag_req body;
    } request{{.nlmsg_len = sizeof request, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
              {.sdiag_family = AF_UNIX,
               .udiag_states = kAny,
               .udiag_ino = static_cast<uint32_t>(inode),
               .udiag_show = UDIAG_SHOW_PEER,
               .udiag_cookie = {kAny, kAny}}};
    // The kernel answers within the write. Of the attributes, the one asked for comes first.
    struct {
        nlmsghdr header;
        unix_diag_msg body;
        nlattr attribute;
        uint32_t peer;
    } answer{};
    const bool answered = link && syscall(SYS_write, link.Descriptor(), &request, sizeof request) > 0 &&
                          syscall(SYS_read, link.Descriptor(), &answer, sizeof answer) == sizeof answer;
    const bool connected = answered && answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY &&
                           answer.attribute.nla_type == UNIX_DIAG_PEER && answer.peer != 0;
    return connected ? std::optional<uint64_t>(answer.peer) : std::nullopt;
}

}  // namespace stackprinter::detail
