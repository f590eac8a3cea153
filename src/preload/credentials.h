// What the kernel lets one thread do, as far as it decides the outcome of a set*id call.
#pragma once

#include <array>
#include <cstdint>

namespace stackprinter::preload {

struct Credentials {
    using Ids = std::array<uint32_t, 3>;  ///< Real, effective and saved.

    /// Safe in a signal handler. May change errno.
    static Credentials OfThisThread();

    /// Equal for equal credentials, and small enough to be atomic.
    uint64_t Digest() const;
    /// Whether a thread that has these can have `earlier` back by asking.
    bool CanRegain(const Credentials& earlier) const;
    bool CanSetGroups() const;

    Ids users{};
    Ids groups{};
    uint64_t effective = 0;  ///< Capabilities, like the next two.
    uint64_t permitted = 0;
    uint64_t inheritable = 0;
    uint64_t secureBits = 0;
};

}  // namespace stackprinter::preload
