#include "commands/out_of_memory.h"

#include <dlfcn.h>
#include <malloc.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "commands/commands.h"
#include "os/file.h"
#include "os/own_thread.h"

namespace stackprinter::detail {
namespace {

std::array<char, PATH_MAX> gUnfinishedPath;
std::atomic<bool> gHasUnfinishedFile = false;
// The addresses that the main thread's stack may grow over.
uintptr_t gStackTop = 0;
uintptr_t gStackRoom = 0;

/// Any thread, and signal handlers. It allocates nothing.
[[noreturn]] void ExitOutOfMemory() {
    static std::atomic<bool> exiting = false;
    while (exiting.exchange(true)) {
        pause();
    }
    if (gHasUnfinishedFile) {
        unlink(gUnfinishedPath.data());
    }
    // The watchdog's threads in `selftest` have descriptors of their own.
    const File out =
        HasPrivateDescriptors() ? File::Open("/proc/self/fd/2", O_WRONLY | O_APPEND) : File(STDERR_FILENO);
    out.WriteAll("stackprinter: out of memory; any output so far is incomplete\n");
    _exit(kExitBadInput);
}

void OnSegmentationFault(int number, siginfo_t* fault, void* /*context*/) {
    if (fault->si_code == SEGV_MAPERR &&
        gStackTop - reinterpret_cast<uintptr_t>(fault->si_addr) < gStackRoom) {
        ExitOutOfMemory();
    }
    raise(number);  // The default action is back.
}

}  // namespace

void CatchRefusedStackGrowth() {
    struct sigaction action{};
    sigaction(SIGSEGV, nullptr, &action);
    if (action.sa_handler != SIG_DFL) {
        return;  // A sanitizer has it, or it is ignored, which `run` must pass on.
    }
    constexpr rlim_t kMostRoom = rlim_t{64} << 20U;
    rlimit limit{};
    getrlimit(RLIMIT_STACK, &limit);
    gStackRoom = std::min(limit.rlim_cur, kMostRoom);
    gStackTop = getauxval(AT_EXECFN);  // The kernel puts the program's name there.

    static std::array<char, size_t{64} << 10U> room;
    const stack_t stack{.ss_sp = room.data(), .ss_size = room.size()};
    sigaltstack(&stack, nullptr);
    action.sa_sigaction = OnSegmentationFault;
    action.sa_flags = static_cast<int>(SA_SIGINFO | SA_ONSTACK | SA_RESETHAND);
    sigaction(SIGSEGV, &action, nullptr);
}

void RemoveIfOutOfMemory(const std::string& path) {
    gHasUnfinishedFile = false;
    if (!path.empty() && path.size() < gUnfinishedPath.size()) {
        std::copy_n(path.c_str(), path.size() + 1, gUnfinishedPath.begin());
        gHasUnfinishedFile = true;
    }
}

}  // namespace stackprinter::detail

// A sanitizer has these functions itself, and also ends the program when one fails.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZER_ALLOCATES
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define SANITIZER_ALLOCATES
#endif
#endif
#ifndef SANITIZER_ALLOCATES

namespace {

using stackprinter::detail::ExitOutOfMemory;

/// The function that `kOurs` stands in front of: glibc's, or that of a preloaded allocator.
template <auto* kOurs>
auto* NextFunction(const char* name) {
    static void* const next = dlsym(RTLD_NEXT, name);
    return reinterpret_cast<decltype(kOurs)>(next);
}

void* BlockOrExit(void* block, size_t size) {
    if (block == nullptr && size != 0 && errno == ENOMEM) {
        ExitOutOfMemory();
    }
    return block;
}

}  // namespace

extern "C" {

void* malloc(size_t size) noexcept {
    return BlockOrExit(NextFunction<malloc>("malloc")(size), size);
}

void* calloc(size_t count, size_t size) noexcept {
    return BlockOrExit(NextFunction<calloc>("calloc")(count, size), size);
}

void* realloc(void* block, size_t size) noexcept {
    return BlockOrExit(NextFunction<realloc>("realloc")(block, size), size);
}

void* aligned_alloc(size_t alignment, size_t size) noexcept {
    return BlockOrExit(NextFunction<aligned_alloc>("aligned_alloc")(alignment, size), size);
}

void* mmap(void* address, size_t size, int protection, int flags, int descriptor, off_t offset) noexcept {
    void* const mapping = NextFunction<mmap>("mmap")(address, size, protection, flags, descriptor, offset);
    if (mapping == MAP_FAILED && errno == ENOMEM) {
        ExitOutOfMemory();
    }
    return mapping;
}

// The loader maps a library without calling mmap, and only its message tells that there was no room.
void* dlopen(const char* file, int mode) noexcept {
    void* const library = NextFunction<dlopen>("dlopen")(file, mode);
    if (const char* why = library == nullptr ? dlerror() : nullptr;
        why != nullptr && (strstr(why, "failed to map") != nullptr || strstr(why, "cannot map") != nullptr)) {
        ExitOutOfMemory();
    }
    return library;
}
}

#endif
