#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "core/arena.h"
#include "core/module.h"

namespace stackprinter::detail {

/// General registers by DWARF number. A blocked thread shows only a few of them.
struct Registers {
    static constexpr size_t kCapacity = 33;

    std::array<uint64_t, kCapacity> values{};
    uint64_t known = 0;  ///< A bit for each.

    bool Has(size_t number) const { return (known >> number & 1) != 0; }
    void Set(size_t number, uint64_t value) {
        values[number] = value;
        known |= uint64_t{1} << number;
    }
};

struct ScriptAreas;

/// A view of what an unwinder starts from.
struct StackCopy {
    Registers registers;
    uint64_t address = 0;  ///< Of the first byte.
    std::string_view bytes;
    const ScriptAreas* scripts = nullptr;  ///< The interpreters' frames, if they were taken with it.

    /// Reads the word that was at `at`. Returns false, and leaves `value` alone, if the copy lacks it.
    bool Load(uint64_t at, uint64_t& value) const {
        const uint64_t offset = at - address;
        if (offset > bytes.size() || bytes.size() - offset < sizeof value) {
            return false;
        }
        std::memcpy(&value, bytes.data() + offset, sizeof value);
        return true;
    }
};

inline constexpr size_t kMaxSnapshotStackBytes = size_t{64} << 20;

/// A StackCopy that stands alone.
struct SnapshotData {
    String machine;  ///< As uname prints it.
    int32_t tid = 0;
    Registers registers;
    uint64_t stackAddress = 0;
    String stack;
    Vector<Module> modules;
    String vdso;  ///< The image of the module "[vdso]", which has no file.

    StackCopy View() const { return {registers, stackAddress, stack}; }
};

}  // namespace stackprinter::detail
