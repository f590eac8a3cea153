#include <sys/syscall.h>

#include <cstring>

#include "sampler/arch/arch.h"

namespace stackprinter::detail::arch {

void ReadSignalContext(const mcontext_t& context, Registers& registers) noexcept {
    static constexpr std::array<uint8_t, kRegisterCount> kByDwarfNumber{
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
#pragma GCC unroll 17
    for (size_t number = 0; number < kRegisterCount; ++number) {
        registers.values[number] = static_cast<uint64_t>(context.gregs[kByDwarfNumber[number]]);
    }
    registers.known = (1U << kRegisterCount) - 1;
}

Registers RegistersOfBlockedCall(const BlockedCall& call) {
    Registers registers;
    registers.Set(kSp, call.sp);
    registers.Set(kPc, call.pc);
    // vfork keeps its return address in rdi.
    constexpr std::array<size_t, 6> kArgumentRegisters{5, 4, 1, 10, 8, 9};
    for (size_t index = 0; index < kArgumentRegisters.size() && call.number >= 0; ++index) {
        registers.Set(kArgumentRegisters[index], call.arguments[index]);
    }
    return registers;
}

bool IsSignalReturn(AddressSpace& space, uint64_t address) {
    // mov $SYS_rt_sigreturn,%rax; syscall
    constexpr std::array<uint8_t, 9> kTrampoline{0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05};
    std::array<uint8_t, kTrampoline.size()> code{};
    return space.Read(address, code.data(), code.size()) && code == kTrampoline;
}

// Linkers write unwind tables for this CPU's stubs.
bool IsInLinkerStub(AddressSpace& /*space*/, uint64_t /*pc*/) {
    return false;
}

// This CPU's has unwind tables.
UnwindRule RuleInVdso(AddressSpace& /*space*/, uint64_t /*pc*/) {
    return {};
}

// jmp *slot(%rip), which endbr64 and a bnd prefix may come before.
[[gnu::cold]] uint64_t FollowLinkerStub(AddressSpace& space, uint64_t target) {
    std::array<char, 11> bytes{};
    if (!space.Read(target, bytes.data(), bytes.size())) {
        return target;
    }
    const std::string_view code(bytes.data(), bytes.size());
    size_t at = code.starts_with("\xf3\x0f\x1e\xfa") ? 4 : 0;
    at += code[at] == '\xf2' ? 1U : 0U;
    int32_t displacement = 0;
    std::memcpy(&displacement, &bytes[at + 2], sizeof displacement);
    uint64_t function = 0;
    // A slot that is read from a file has not been filled in.
    const bool isStub = code[at] == '\xff' && code[at + 1] == '\x25' &&
                        space.Read(target + at + 6 + static_cast<uint64_t>(displacement), &function, 8) &&
                        space.Find(function) != nullptr;
    return isStub ? function : target;
}

bool FollowsSystemCall(AddressSpace& space, const Registers& registers) {
    constexpr size_t kRcx = 2;  // The instruction leaves the pc there, so most samples need no code read.
    const uint64_t pc = registers.values[kPc];
    uint16_t code = 0;
    return registers.values[kRcx] == pc && space.Read(pc - sizeof code, &code, sizeof code) && code == 0x050f;
}

size_t SignalContextOffset() {
    return offsetof(ucontext_t, uc_mcontext);
}

std::optional<CallSite> CallBefore(AddressSpace& space, uint64_t returnAddress) {
    std::array<uint8_t, 8> code{};
    if (!space.Read(returnAddress - code.size(), code.data(), code.size())) {
        return std::nullopt;
    }
    if (code[3] == 0xe8) {
        int32_t displacement = 0;
        std::memcpy(&displacement, &code[4], sizeof displacement);
        return CallSite{returnAddress + static_cast<uint64_t>(displacement)};
    }
    // ff /2, whose length follows from its ModRM and SIB bytes.
    for (size_t length = 2; length <= 7; ++length) {
        const uint8_t* call = code.data() + code.size() - length;
        const unsigned mode = call[1] >> 6;
        const bool hasSib = mode != 3 && (call[1] & 7) == 4;
        const unsigned base = (hasSib && length > 2 ? call[2] : call[1]) & 7U;
        const size_t displacement = mode == 1 ? 1 : (mode == 2 || (mode == 0 && base == 5) ? 4 : 0);
        if (call[0] == 0xff && (call[1] & 0x38) == 0x10 && length == (hasSib ? 3 : 2) + displacement) {
            return CallSite{};
        }
    }
    return std::nullopt;
}

std::span<const SystemCall> OwnSystemCalls() {
    using enum StallCause;
    using enum Subject;
    static constexpr auto kCalls = std::to_array<SystemCall>({
        {SYS_poll, "poll", kIo, kPollSet},
        {SYS_select, "select", kIo, kSelectSet},
        {SYS_epoll_wait, "epoll_wait", kIo, kDescriptor},
        {SYS_pause, "pause", kSleep},
        {SYS_open, "open", kIo, kPath},
        {SYS_creat, "creat", kIo, kPath},
        {SYS_stat, "stat", kIo, kPath},
        {SYS_lstat, "lstat", kIo, kPath},
        {SYS_access, "access", kIo, kPath},
        {SYS_readlink, "readlink", kIo, kPath},
        {SYS_mkdir, "mkdir", kIo, kPath},
        {SYS_rmdir, "rmdir", kIo, kPath},
        {SYS_unlink, "unlink", kIo, kPath},
        {SYS_rename, "rename", kIo, kPath},
        {SYS_fork, "fork", kOther},
        {SYS_vfork, "vfork", kOther},
    });
    return kCalls;
}

}  // namespace stackprinter::detail::arch
