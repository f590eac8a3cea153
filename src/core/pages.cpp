#include "core/pages.h"

#include <sys/mman.h>
#include <sys/prctl.h>

#include <cerrno>
#include <new>

namespace stackprinter::detail {

namespace {

void* MapAnonymous(size_t bytes, int protection) {
    return mmap(nullptr, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

// A new mapping may be born locked. One that cannot be accessed is not filled, and can be unlocked first.
void* MapUnlocked(size_t bytes) {
    size_t mapped = bytes;
    void* data = MapAnonymous(mapped, PROT_NONE);
    if (data == MAP_FAILED && errno == EAGAIN) {
        mapped = 1;  // The whole is over the limit on locked memory, but an unlocked page can grow.
        data = MapAnonymous(mapped, PROT_NONE);
    }
    if (data == MAP_FAILED) {
        return data;
    }
    munlock(data, mapped);
    void* whole = MAP_FAILED;
    if (mprotect(data, mapped, PROT_READ | PROT_WRITE) == 0) {
        whole = mapped == bytes ? data : mremap(data, mapped, bytes, MREMAP_MAYMOVE);
    }
    if (whole == MAP_FAILED) {
        munmap(data, mapped);
    }
    return whole;
}

}  // namespace

Pages::Pages(size_t bytes) : data_(MapUnlocked(bytes)), size_(bytes) {
    if (data_ == MAP_FAILED) {
        throw std::bad_alloc();
    }
    // One touched byte would otherwise make 2 MiB resident.
    madvise(data_, size_, MADV_NOHUGEPAGE);
}

Pages::~Pages() {
    if (data_ != nullptr) {
        munmap(data_, size_);
    }
}

void Pages::Label(const char* name) const {
    // PR_SET_VMA and PR_SET_VMA_ANON_NAME, which headers before Linux 5.17 lack.
    constexpr int kSetVma = 0x53564d41;
    prctl(kSetVma, 0UL, data_, size_, name);
}

}  // namespace stackprinter::detail
