// What /proc shows of other processes and their descriptors. Nothing here calls malloc, opens what a
// descriptor refers to, or reads a file for which the kernel would lock a process's memory map.
#pragma once

#include <sys/types.h>

#include <optional>

#include "core/arena.h"

namespace stackprinter::detail {

/// Newest first, as far as pids tell.
Vector<pid_t> ListProcesses();

/// The children that one thread started.
Vector<pid_t> ChildrenOfThread(pid_t pid, pid_t tid);
/// Those of a process's first 64 threads.
Vector<pid_t> ChildrenOfProcess(pid_t pid);

/// Empty if they are not ours to see, or are so many that listing them would hold the caller up.
Vector<int> DescriptorsOf(pid_t pid);
/// The text of /proc/PID/fdinfo/N. A tid does as well as a pid, here and below.
String DescriptorInfo(pid_t pid, int descriptor);
String DescriptorLink(pid_t pid, int descriptor);

/// The inode of a connected Unix socket's other end. It asks the kernel's socket diagnostics, and so does not
/// touch the socket. None also under a seccomp filter that might punish the question.
std::optional<uint64_t> UnixPeerOf(uint64_t inode);

}  // namespace stackprinter::detail
