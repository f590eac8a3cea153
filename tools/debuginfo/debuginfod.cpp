#include "debuginfo/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>

#include <cstdlib>
#include <memory>

#include "core/text.h"
#include "os/elf_identity.h"

namespace stackprinter::detail {
namespace {

Debuginfod::Result Download(const std::string& buildId) {
    const char* urls = std::getenv(DEBUGINFOD_URLS_ENV_VAR);
    if (urls == nullptr || *urls == '\0') {
        return {.problem = "--debuginfod needs a server in DEBUGINFOD_URLS"};
    }
    if (!IsBuildIdText(buildId)) {
        return {.problem = "debuginfod needs a build id"};
    }
    // Loaded on demand, since linking it would make every run of the tool need curl and a TLS stack.
    static void* const library = dlopen(DEBUGINFOD_SONAME, RTLD_NOW);
    if (library == nullptr) {
        return {.problem = "--debuginfod needs " DEBUGINFOD_SONAME ", which is not installed"};
    }
    const auto begin = reinterpret_cast<decltype(&debuginfod_begin)>(dlsym(library, "debuginfod_begin"));
    const auto end = reinterpret_cast<decltype(&debuginfod_end)>(dlsym(library, "debuginfod_end"));
    const auto find =
        reinterpret_cast<decltype(&debuginfod_find_debuginfo)>(dlsym(library, "debuginfod_find_debuginfo"));

    const std::unique_ptr<debuginfod_client, decltype(end)> client(begin(), end);
    char* path = nullptr;
    const int result =
        client ? find(client.get(), reinterpret_cast<const unsigned char*>(buildId.c_str()), 0, &path)
               : -ENOMEM;
    if (result < 0) {
        return {.problem = result == -ENOENT ? "debuginfod does not have it"
                                             : fmt::format("debuginfod failed: {}", ErrorText(-result))};
    }
    const File unused(result);
    const std::unique_ptr<char, void (*)(void*)> owned(path, std::free);
    return {.path = path};
}

}  // namespace

Debuginfod::Result Debuginfod::Fetch(const std::string& buildId) {
    const std::lock_guard lock(mutex_);
    const auto [entry, isNew] = results_.try_emplace(buildId);
    if (isNew) {
        entry->second = Download(buildId);
    }
    return entry->second;
}

}  // namespace stackprinter::detail
