// This CPU's vdso has no unwind table, and a thread that reads a clock spends much of its time there. The
// code is plain C in which every call returns. So following it from a pc to a `ret` shows where the caller
// is.
#include <algorithm>
#include <boost/container/static_vector.hpp>

#include "sampler/arch/aarch64_code.h"
#include "sampler/arch/arch.h"

namespace stackprinter::detail::arch {
namespace {

constexpr size_t kMaxBranchesFollowed = 64;
constexpr int kMaxStraightInstructions = 512;

// One way through the code. Offsets are from sp as it was at the start.
struct CodePath {
    enum class Record {
        kInRegisters,  ///< x29 and x30 are the caller's.
        kSavedAhead,   ///< They are, and the path has gone on to save them.
        kClobbered,    ///< x30 has been overwritten, so it must have been saved before the start.
        kAtOffset,     ///< They have been loaded from `recordOffset`.
    };

    uint64_t pc = 0;
    int32_t sp = 0;
    Record record = Record::kInRegisters;
    int32_t recordOffset = 0;
};

// ldp or stp of two x registers at sp.
void FollowPair(uint32_t code, CodePath& path) {
    const int32_t offset = SignedField(code, 15, 7) * 8;
    const bool movesSp = (code >> 23 & 1) != 0;
    const bool addsOffsetFirst = (code >> 24 & 1) != 0;
    const bool loads = (code >> 22 & 1) != 0;
    const bool isRecord = (code & 31) == kFp && (code >> 10 & 31) == kLinkRegister;
    if (isRecord && !loads) {
        path.record = CodePath::Record::kSavedAhead;
    } else if (isRecord && path.record != CodePath::Record::kSavedAhead) {
        path.record = CodePath::Record::kAtOffset;
        path.recordOffset = path.sp + (addsOffsetFirst ? offset : 0);
    }
    path.sp += movesSp ? offset : 0;
}

bool MovesSpOtherwise(uint32_t code) {
    return (code & 0x3a8003e0) == 0x288003e0 ||  // Another pair that writes its address back.
           (code & 0x3b2007e0) == 0x380007e0 ||  // A single register that does.
           (code & 0x3f80001f) == 0x1100001f ||  // sp = another register + a constant
           (code & 0x3fe0001f) == 0x0b20001f;    // sp = the sum of two registers
}

// Returns false if what the instruction does to the frame is not understood.
bool FollowFrame(uint32_t code, CodePath& path) {
    if ((code & 0xfe0003e0) == 0xa80003e0) {
        FollowPair(code, path);
        return true;
    }
    if ((code & 0xbf8003ff) == 0x910003ff) {  // add or sub sp, sp, #constant
        const auto size = static_cast<int32_t>((code >> 10 & 0xfff) << (code >> 22 & 1) * 12);
        return !__builtin_add_overflow(path.sp, (code >> 30 & 1) != 0 ? -size : size, &path.sp);
    }
    const bool loadsLinkRegister = (code & 0x0a40001f) == 0x0840001e;
    if ((IsDirectCall(code) || IsIndirectCall(code) || loadsLinkRegister) &&
        path.record != CodePath::Record::kSavedAhead) {
        path.record = CodePath::Record::kClobbered;
    }
    return !MovesSpOtherwise(code);
}

std::optional<uint64_t> JumpTarget(uint64_t pc, uint32_t code) {
    if (IsDirectJump(code)) {
        return BranchTarget(pc, code);
    }
    if ((code & 0xff000000) == 0x54000000 || (code & 0x7e000000) == 0x34000000) {  // b.cond, cbz, cbnz
        return BranchTarget(pc, code, 5, 19);
    }
    if ((code & 0x7e000000) == 0x36000000) {  // tbz, tbnz
        return BranchTarget(pc, code, 5, 14);
    }
    return std::nullopt;
}

UnwindRule RuleAtReturn(const CodePath& path) {
    if (path.record == CodePath::Record::kClobbered || path.sp < 0) {
        return {};
    }
    UnwindRule rule{.kind = UnwindRule::kFromSp, .cfaOffset = path.sp};
    if (path.record == CodePath::Record::kAtOffset) {
        rule.fpOffset = path.recordOffset - path.sp;
        rule.returnOffset = rule.fpOffset + 8;
    }
    return rule;
}

}  // namespace

UnwindRule RuleInVdso(AddressSpace& space, uint64_t pc) {
    const uint64_t start = (pc + 3) & ~uint64_t{3};  // From inside a call, what follows it.
    if (IsSignalReturn(space, start) || IsSignalReturn(space, start - 4)) {
        return {};  // It never returns, and what lies after it is another function.
    }
    boost::container::static_vector<CodePath, kMaxBranchesFollowed> paths{{.pc = start}};
    for (size_t index = 0; index < paths.size(); ++index) {
        CodePath path = paths[index];
        for (int count = 0; count < kMaxStraightInstructions; ++count, path.pc += 4) {
            uint32_t code = 0;
            if (!space.Read(path.pc, &code, sizeof code) || !FollowFrame(code, path) ||
                IsIndirectJump(code)) {
                break;
            }
            if ((code & 0xfffff000) == 0xd65f0000) {  // ret, and its authenticating forms
                return RuleAtReturn(path);
            }
            const std::optional<uint64_t> target = JumpTarget(path.pc, code);
            if (target && paths.size() < paths.capacity() &&
                std::ranges::find(paths, *target, &CodePath::pc) == paths.end()) {
                paths.push_back(path);
                paths.back().pc = *target;
            }
            if (IsDirectJump(code)) {
                break;
            }
        }
    }
    return {};
}

}  // namespace stackprinter::detail::arch
