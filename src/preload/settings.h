// The environment variables through which `stackprinter run`, or a service file, sets up the preloaded
// library. Both read them with this code, so `run` refuses exactly what the library would.
#pragma once

#include <stackprinter/stackprinter_c.h>

#include <array>
#include <optional>

namespace stackprinter::preload {

inline constexpr const char* kJankVariable = "STACKPRINTER_JANK";
inline constexpr const char* kHangVariable = "STACKPRINTER_HANG";
inline constexpr const char* kStartUpVariable = "STACKPRINTER_STARTUP";
inline constexpr const char* kDirVariable = "STACKPRINTER_DIR";
/// The abstract Unix socket of `run`, to which each process sends a datagram at its first loop.
inline constexpr const char* kRunSocketVariable = "STACKPRINTER_RUN_SOCKET";

struct Settings {
    /// Indexed by stackprinter_option. What is not given keeps the library's default.
    std::array<std::optional<int64_t>, STACKPRINTER_OPTION_MAX_STACK_BYTES + 1> options{};
    int64_t startUp = 0;  ///< In microseconds. With 0, start-up is not watched.
    bool mainThreadOnly = false;

    /// If set, the variable that could not be read, and what it should hold.
    const char* badVariable = nullptr;
    const char* expected = nullptr;
};

/// An empty variable counts as unset.
Settings ReadSettings();

}  // namespace stackprinter::preload
