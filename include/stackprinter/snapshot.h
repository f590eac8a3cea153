// Raw snapshots, to unwind later or elsewhere. Any thread may call these, but no signal handler.
//
// A snapshot holds stack memory, and so whatever user data and secrets were on the stack. Nothing in the
// library saves one unless you call WriteSnapshot.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <iosfwd>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <stackprinter/export.h>
#include <stackprinter/stack_trace.h>

namespace stackprinter {

namespace detail {
struct SnapshotData;
struct SnapshotAccess;
class OfflineUnwinder;
}  // namespace detail

/// A thread's registers and stack bytes, and the process's modules. Immutable and cheap to copy.
class STACKPRINTER_API Snapshot {
public:
    /// Captures thread `tid` as GetStackTrace would; on the calling thread frame 0 is the caller.
    /// Throws std::system_error with one of StackTrace's errors.
    static Snapshot Capture(pid_t tid);
    /// With options, which can forbid the signal. Also throws std::invalid_argument.
    static Snapshot Capture(pid_t tid, const SamplerOptions& options);

    /// A snapshot of this CPU architecture from parts of your own. `registers` is keyed by DWARF number
    /// and needs the stack pointer (x86-64: 7, aarch64: 31) and the pc (16, 32). `stack` is the memory
    /// from `stackAddress` up, at most 64 MiB. `maps` is the text of /proc/PID/maps; the files that it
    /// names are read now, for their build ids. Throws std::invalid_argument.
    static Snapshot FromParts(const std::map<int, uint64_t>& registers, uint64_t stackAddress,
                              std::string_view stack, std::string_view maps);

private:
    friend struct detail::SnapshotAccess;
    explicit Snapshot(std::shared_ptr<const detail::SnapshotData> data);

    std::shared_ptr<const detail::SnapshotData> data_;
};

/// Failure shows in the stream's state.
STACKPRINTER_API void WriteSnapshot(const Snapshot& snapshot, std::ostream& out);

/// Reads one snapshot and leaves the stream just after it. Throws FormatError.
STACKPRINTER_API Snapshot ReadSnapshot(std::istream& in);

/// Unwinds snapshots from ELF files, which it keeps open from one snapshot to the next.
/// One thread at a time may use it.
class STACKPRINTER_API SnapshotUnwinder {
public:
    /// Files are found by build id under `searchDirs`, or at the path that they were loaded from.
    explicit SnapshotUnwinder(const std::vector<std::string>& searchDirs = {});
    SnapshotUnwinder(const SnapshotUnwinder&) = delete;
    SnapshotUnwinder& operator=(const SnapshotUnwinder&) = delete;
    ~SnapshotUnwinder();

    /// The walk ends with kNoUnwindInfo at a module whose file is not found. Throws FormatError for a
    /// snapshot of another CPU architecture.
    StackTrace Unwind(const Snapshot& snapshot);

private:
    std::unique_ptr<detail::OfflineUnwinder> unwinder_;
};

}  // namespace stackprinter
