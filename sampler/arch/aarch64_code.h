// Fields of aarch64 instructions.
#pragma once

#include <cstdint>

namespace stackprinter::detail::arch {

/// The signed number in `bits` bits of an instruction, from bit `lowest` up.
inline int32_t SignedField(uint32_t code, unsigned lowest, unsigned bits) {
    return static_cast<int32_t>(code << (32 - lowest - bits)) >> (32 - bits);
}

/// Where the branch at `address` leads, whose distance is in that field. The default suits b and bl.
inline uint64_t BranchTarget(uint64_t address, uint32_t code, unsigned lowest = 0, unsigned bits = 26) {
    return address + static_cast<uint64_t>(int64_t{SignedField(code, lowest, bits)} * 4);
}

// b and bl; br and blr, with their authenticating forms.
inline bool IsDirectJump(uint32_t code) {
    return (code & 0xfc000000) == 0x14000000;
}
inline bool IsDirectCall(uint32_t code) {
    return (code & 0xfc000000) == 0x94000000;
}
inline bool IsIndirectJump(uint32_t code) {
    return (code & 0xfefff000) == 0xd61f0000;
}
inline bool IsIndirectCall(uint32_t code) {
    return (code & 0xfefff000) == 0xd63f0000;
}

}  // namespace stackprinter::detail::arch
