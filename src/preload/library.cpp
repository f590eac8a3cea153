#include "preload/library.h"

#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <span>
#include <string_view>

namespace stackprinter::preload {
namespace {

struct Search {
    std::string_view folder;
    std::span<AddressRange> ranges;
};

int NoteIfInFolder(dl_phdr_info* module, size_t /*size*/, void* erased) {
    Search& search = *static_cast<Search*>(erased);
    dl_find_object object;
    if (!search.ranges.empty() && std::string_view(module->dlpi_name).starts_with(search.folder) &&
        _dl_find_object(const_cast<ElfW(Phdr)*>(module->dlpi_phdr), &object) == 0) {
        const auto page = static_cast<uintptr_t>(getpagesize());
        search.ranges.front() = {reinterpret_cast<uintptr_t>(object.dlfo_map_start) / page * page,
                                 (reinterpret_cast<uintptr_t>(object.dlfo_map_end) + page - 1) / page * page};
        search.ranges = search.ranges.subspan(1);
    }
    return 0;
}

}  // namespace

std::optional<Library> Library::Load(const char* path) {
    void* handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (handle == nullptr) {
        return std::nullopt;
    }
    Library library{handle};
    Search search{{path, std::string_view(path).rfind('/') + 1}, library.ranges};
    dl_iterate_phdr(NoteIfInFolder, &search);
    std::ranges::sort(library.ranges, {}, &AddressRange::start);
    return library;
}

}  // namespace stackprinter::preload
