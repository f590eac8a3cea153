#include "os/file.h"

#include <dirent.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstring>

#include "core/text.h"

namespace stackprinter::detail {
namespace {

constexpr size_t kReadChunk = 4096;

// Appends the chunk at `offset` to `text`. Returns the bytes read, or -1.
long AppendChunk(const File& file, uint64_t offset, size_t size, String& text) {
    const size_t before = text.size();
    text.resize(before + size);
    const long got = file.ReadAt(offset, text.data() + before, size);
    text.resize(before + static_cast<size_t>(std::max(got, 0L)));
    return got;
}

}  // namespace

File::~File() {
    if (descriptor_ >= 0) {
        const int saved = errno;
        syscall(SYS_close, descriptor_);
        errno = saved;
    }
}

File File::Open(const char* path, int flags, mode_t mode) {
    return File(TEMP_FAILURE_RETRY(syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC | O_NOCTTY, mode)));
}

File File::OpenRegular(const char* path) {
    struct stat named{};
    if (stat(path, &named) != 0) {
        return {};
    }
    if (S_ISREG(named.st_mode)) {
        File file = Open(path, O_RDONLY | O_NONBLOCK);
        const auto opened = file ? file.Status() : std::nullopt;
        if (!file || (opened && S_ISREG(opened->st_mode))) {
            return file;
        }
    }
    errno = S_ISDIR(named.st_mode) ? EISDIR : EINVAL;
    return {};
}

std::optional<struct stat> File::Status() const {
    struct stat status{};
    return syscall(SYS_fstat, descriptor_, &status) == 0 ? std::optional(status) : std::nullopt;
}

long File::ReadAt(uint64_t offset, void* buffer, size_t size) const {
    return TEMP_FAILURE_RETRY(syscall(SYS_pread64, descriptor_, buffer, size, offset));
}

bool File::WriteAll(std::string_view bytes) const {
    while (!bytes.empty()) {
        const long written = TEMP_FAILURE_RETRY(syscall(SYS_write, descriptor_, bytes.data(), bytes.size()));
        if (written <= 0) {
            return false;
        }
        bytes.remove_prefix(static_cast<size_t>(written));
    }
    return true;
}

std::optional<String> File::ReadAll(size_t limit) const {
    String text;
    long got = 1;
    while (got > 0 && text.size() < limit) {
        got = AppendChunk(*this, text.size(), std::min(kReadChunk, limit - text.size()), text);
    }
    return got < 0 ? std::nullopt : std::optional(std::move(text));
}

void File::VisitLines(size_t limit, const std::function<bool(std::string_view)>& visit) const {
    String pending;
    for (size_t offset = 0; offset < limit;) {
        const long got = AppendChunk(*this, offset, kReadChunk, pending);
        if (got <= 0) {
            if (got == 0 && !pending.empty()) {
                visit(pending);
            }
            return;
        }
        offset += static_cast<size_t>(got);
        if (pending.find('\n', pending.size() - static_cast<size_t>(got)) == String::npos) {
            continue;
        }
        const size_t whole = pending.rfind('\n') + 1;
        for (std::string_view lines(pending.data(), whole); !lines.empty();) {
            if (!visit(TakeLine(lines))) {
                return;
            }
        }
        pending.erase(0, whole);
    }
}

Vector<String> File::List() const {
    Vector<String> names;
    std::array<char, kReadChunk> buffer{};
    long got = 0;
    while ((got = syscall(SYS_getdents64, descriptor_, buffer.data(), buffer.size())) > 0) {
        uint16_t length = 0;
        for (const char* entry = buffer.data(); entry < buffer.data() + got; entry += length) {
            std::memcpy(&length, entry + offsetof(dirent64, d_reclen), sizeof length);
            const std::string_view name = entry + offsetof(dirent64, d_name);
            if (name != "." && name != "..") {
                names.emplace_back(name);
            }
        }
    }
    return names;
}

String ReadLink(const char* path) {
    std::array<char, PATH_MAX> buffer{};
    const long size = readlink(path, buffer.data(), buffer.size());
    return {buffer.data(), static_cast<size_t>(std::max(size, 0L))};
}

}  // namespace stackprinter::detail
