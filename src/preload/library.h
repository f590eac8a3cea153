// The real library, loaded only when it is needed, and privately. So a process with no loop gains no
// library but this one, and libunwind's _Unwind_* functions never stand in for the program's.
#pragma once

#include <dlfcn.h>
#include <stackprinter/stackprinter_c.h>

#include <optional>

namespace stackprinter::preload {

/// Functions of the C API, under their names there.
struct Library {
    /// None, with the cause in dlerror(), if the file cannot be loaded. It is never unloaded.
    static std::optional<Library> Load(const char* path) {
        void* handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
        return handle != nullptr ? std::optional(Library{handle}) : std::nullopt;
    }

    void* handle = nullptr;

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name to declare.
#define STACKPRINTER_IMPORT(name)         \
    decltype(&stackprinter_##name) name = \
        handle != nullptr ? reinterpret_cast<decltype(name)>(dlsym(handle, "stackprinter_" #name)) : nullptr
    STACKPRINTER_IMPORT(last_error);
    STACKPRINTER_IMPORT(options_create);
    STACKPRINTER_IMPORT(options_destroy);
    STACKPRINTER_IMPORT(options_set);
    STACKPRINTER_IMPORT(options_set_report_dir);
    STACKPRINTER_IMPORT(watchdog_create);
    STACKPRINTER_IMPORT(watchdog_destroy);
    STACKPRINTER_IMPORT(watch_this_thread);
    STACKPRINTER_IMPORT(watch_destroy);
    STACKPRINTER_IMPORT(task_begin);
    STACKPRINTER_IMPORT(task_end);
    STACKPRINTER_IMPORT(task_cancel);
#undef STACKPRINTER_IMPORT
    // NOLINTEND(bugprone-macro-parentheses)
};

}  // namespace stackprinter::preload
