#include "commands/output_file.h"

#include <unistd.h>

#include <random>

#include "commands/out_of_memory.h"
#include "core/text.h"
#include "os/file.h"

namespace stackprinter::detail {

OutputFile::OutputFile(std::string path) : name_(std::move(path)) {
    namespace fs = std::filesystem;
    std::error_code ignored;
    const fs::file_status status = fs::status(name_, ignored);
    // Renaming over what /dev/stdout points to would take the file from under the shell's descriptor.
    if (name_.starts_with("/dev/std") || name_.starts_with("/dev/fd/") ||
        (fs::exists(status) && !fs::is_regular_file(status))) {
        out_.open(name_, std::ios::binary | std::ios::app);
    } else {
        target_ = fs::weakly_canonical(name_);
        draft_ = target_.parent_path() / fmt::format(".stackprinter-{:08x}.tmp", std::random_device()());
        const fs::perms mode =
            fs::exists(status) ? status.permissions() | fs::perms::owner_write : fs::perms(0666);
        Check(static_cast<bool>(
            File::Open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL, static_cast<mode_t>(mode))));
        RemoveIfOutOfMemory(draft_);
        out_.open(draft_, std::ios::binary);
    }
    Check(out_.is_open());
}

OutputFile::~OutputFile() {
    if (!draft_.empty()) {
        unlink(draft_.c_str());
    }
    RemoveIfOutOfMemory("");
}

void OutputFile::Commit() {
    out_.close();
    Check(out_ && (draft_.empty() || rename(draft_.c_str(), target_.c_str()) == 0));
    draft_.clear();
}

void OutputFile::Check(bool worked) const {
    if (!worked) {
        throw std::runtime_error(fmt::format("cannot write {}: {}", name_, ErrorText(errno)));
    }
}

}  // namespace stackprinter::detail
