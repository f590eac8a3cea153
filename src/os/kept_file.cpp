#include "os/kept_file.h"

#include <sys/resource.h>

#include <array>
#include <cerrno>

#include "os/own_thread.h"

namespace stackprinter::detail {
namespace {

constexpr size_t kMaxKeptBytes = size_t{1} << 20;  // A status file lists up to 65,536 groups.

// The kernel gives out the lowest free number, so a descriptor's number says how many are in use.
bool HasRoomFor(const File& file, KeptFile::Priority priority) {
    // In a table shared with the program, each file that we keep is one that it cannot open.
    const bool wanted = priority == KeptFile::Priority::kHigh ||
                        (priority == KeptFile::Priority::kLow && HasPrivateDescriptors());
    rlimit limit{};
    return wanted && getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
           static_cast<rlim_t>(file.Descriptor()) * 100 / static_cast<rlim_t>(priority) < limit.rlim_cur;
}

}  // namespace

FileIdentity FileIdentity::Of(const File& file) {
    const auto status = file ? file.Status() : std::nullopt;
    return status ? FileIdentity{status->st_dev, status->st_ino} : FileIdentity{};
}

KeptFile::KeptFile(String path, Priority priority, File opened)
    : path_(std::move(path)), priority_(priority) {
    if (!opened && priority != Priority::kNever) {
        opened = File::Open(path_.c_str());
    }
    Keep(opened);
}

KeptFile::~KeptFile() {
    LetGoUnlessOurs();
}

void KeptFile::Keep(File& file) {
    if (file && HasRoomFor(file, priority_)) {
        identity_ = FileIdentity::Of(file);
        file_ = std::move(file);
    }
}

void KeptFile::LetGoUnlessOurs() {
    if (file_ && !HasPrivateDescriptors() && FileIdentity::Of(file_) != identity_) {
        file_.Release();
    }
}

File KeptFile::Take() {
    LetGoUnlessOurs();
    return std::move(file_);
}

String KeptFile::Read() {
    LetGoUnlessOurs();
    File fresh;
    if (!file_) {
        fresh = File::Open(path_.c_str());
        if (!fresh) {
            error_ = errno;
            return {};
        }
        Keep(fresh);
    }
    const File& file = file_ ? file_ : fresh;
    std::array<char, 4096> text;  // Only the part that was read is used.
    const long size = file.ReadAt(0, text.data(), text.size());
    if (size < 0) {
        error_ = errno;
        return {};
    }
    return size < std::ssize(text) ? String(text.data(), static_cast<size_t>(size))
                                   : file.ReadAll(kMaxKeptBytes).value_or(String());
}

}  // namespace stackprinter::detail
