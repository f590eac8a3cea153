#include "debuginfo/long_names.h"

#include <libiberty/demangle.h>
#include <pthread.h>

#include "symbols/demangle.h"

namespace stackprinter::detail {
namespace {

constexpr size_t kMaxMangledBytes = 32 << 10;

// The demangler keeps all on the stack, and one of its tables grows with the square of the name's length.
// Little of that is touched.
size_t StackToDemangle(size_t bytes) {
    return (size_t{2} << 20) + 1024 * bytes + 2 * bytes * bytes;
}

void* DemangleInPlace(void* argument) {
    auto& name = *static_cast<std::string*>(argument);
    std::string plain =
        DemangleWith(cplus_demangle_v3_callback, name.c_str(), DMGL_PARAMS | DMGL_NO_RECURSE_LIMIT);
    if (!plain.empty()) {
        name = std::move(plain);
    }
    return nullptr;
}

}  // namespace

std::string WithLongNameDemangled(std::string name) {
    pthread_attr_t attributes;
    if (name.starts_with("_Z") && name.size() <= kMaxMangledBytes && pthread_attr_init(&attributes) == 0) {
        pthread_t thread{};
        if (pthread_attr_setstacksize(&attributes, StackToDemangle(name.size())) == 0 &&
            pthread_create(&thread, &attributes, DemangleInPlace, &name) == 0) {
            pthread_join(thread, nullptr);
        }
        pthread_attr_destroy(&attributes);
    }
    return name;
}

}  // namespace stackprinter::detail
