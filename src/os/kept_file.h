#pragma once

#include "os/file.h"

namespace stackprinter::detail {

/// What tells an open file from another that has taken its descriptor's number.
struct FileIdentity {
    dev_t device = 0;
    ino_t inode = 0;

    /// Zeros for a closed file.
    static FileIdentity Of(const File& file);
    auto operator<=>(const FileIdentity&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// A small /proc file that is opened once, because opening it is slow, and fails after a chroot or a drop
/// of privileges. If the program closes the descriptor, or reuses its number, it is let go and never read or
/// closed. When descriptors run short, it is opened for each read instead. Never calls malloc.
class KeptFile {
public:
    /// How much of the descriptor limit may be in use for the file to stay open.
    enum class Priority : uint8_t { kNever = 0, kLow = 40, kHigh = 70 };

    /// `opened` is the file at `path`, if the caller has it.
    KeptFile(String path, Priority priority, File opened = {});
    KeptFile(const KeptFile&) = delete;
    KeptFile& operator=(const KeptFile&) = delete;
    ~KeptFile();

    /// Its text now; empty on failure, with the cause in Error().
    String Read();
    int Error() const { return error_; }
    const String& Path() const { return path_; }
    /// Gives the descriptor up. Closed if none was kept.
    File Take();

private:
    void Keep(File& file);
    void LetGoUnlessOurs();

    const String path_;
    const Priority priority_;
    File file_;
    FileIdentity identity_;
    int error_ = 0;
};

}  // namespace stackprinter::detail
