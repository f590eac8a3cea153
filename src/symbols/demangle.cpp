#include "symbols/demangle.h"

#include <cxxabi.h>
#include <libiberty/demangle.h>

#include <cstdlib>
#include <memory>
#include <new>

namespace stackprinter::detail {
namespace {

// References to earlier parts let a short name stand for an endless one.
constexpr size_t kMaxDemangledBytes = size_t{1} << 20;

}  // namespace

std::string DemangleWith(Demangler* demangler, const char* name, int options) {
    const auto append = [](const char* part, size_t size, void* text) {
        if (static_cast<std::string*>(text)->append(part, size).size() > kMaxDemangledBytes) {
            throw std::bad_alloc();  // Nothing else stops it.
        }
    };
    try {
        std::string text;
        return demangler(name, options, append, &text) != 0 ? text : std::string();
    } catch (const std::bad_alloc&) {
        return {};
    }
}

std::string Demangle(const char* name) {
    // Rust's older scheme is valid C++ too, so it goes first.
    if (std::string rust = DemangleWith(rust_demangle_callback, name, DMGL_NO_OPTS); !rust.empty()) {
        return rust;
    }
    // The demangler also takes bare types, and would turn a C function "f" into "float".
    if (!std::string_view(name).starts_with("_Z")) {
        return name;
    }
    const std::unique_ptr<char, void (*)(void*)> plain(abi::__cxa_demangle(name, nullptr, nullptr, nullptr),
                                                       std::free);
    return plain ? plain.get() : name;
}

}  // namespace stackprinter::detail
