#include "sampler/unwinder.h"

#include <cstring>

#include "sampler/lost_caller.h"
#include "sampler/vector_length.h"

namespace stackprinter::detail {
namespace {

using arch::kArgumentSlack;
using arch::kFp;
using arch::kPc;
using arch::kSp;

constexpr size_t kConvincingFrames = 16;  // A wrong frame pointer does not survive this many steps.
constexpr int kMaxTrialWalks = 32;

// One walk. Frames with a simple rule follow only pc, sp and the frame pointer.
class StackWalk {
public:
    StackWalk(AddressSpace& space, RuleCache& rules, const StackCopy& stack, size_t maxFrames, bool plain,
              WalkedStack& result)
        : space_(space),
          rules_(rules),
          stack_(stack),
          maxFrames_(maxFrames),
          addressMask_(space.CodeAddressMask()),
          plain_(plain),
          frames_(result.frames),
          top_(result.top) {}

    StackEnd Run() {
        frames_.clear();
        const StackEnd end = From(stack_.registers, true);
        return guessed_ ? StackEnd::kGuessed : end;
    }

    bool NeedsPlainWalk() const { return needsPlainWalk_; }

private:
    using Ending = std::optional<StackEnd>;

    uint64_t Unsigned(uint64_t address) const {
        return arch::kMaySignReturnAddresses ? address & addressMask_ : address;
    }

    // `exact`: the pc was interrupted, and is no return address.
    StackEnd From(Registers registers, bool exact) {
        const CodeModule* module = nullptr;
        while (frames_.size() < maxFrames_) {
            const uint64_t address = Unsigned(registers.values[kPc]);
            if (address == 0 && !exact) {
                return StackEnd::kNoUnwindInfo;
            }
            const uint64_t pc = exact ? address : address - 1;
            if (module == nullptr || !module->module.Contains(pc)) {
                module = space_.Find(pc);
            }
            const UnwindRule rule =
                module != nullptr ? rules_.At(space_, *module, pc) : RuleOutsideModules(pc);
            const uint64_t sp = top_ = registers.values[kSp];
            frames_.push_back({pc, rule.functionSize != 0 ? pc - rule.intoFunction : 0, module, sp});
            Ending end;
            if (LacksReturnAddress(rule, registers)) {
                end = StepToLostCaller(rule, registers);
            } else if (!plain_ && rule.IsSimple()) [[likely]] {
                end = StepByRule(rule, registers);
            } else if (rule.kind == UnwindRule::kSignalReturn) {
                frames_.back() = {address, address, module, sp};
                if (!StepOverSignal(registers)) {
                    return StackEnd::kTruncated;
                }
                exact = true;
                continue;
            } else {
                registers.values[kPc] = pc;
                end = StepSlowly(rule, registers, exact);
            }
            if (end) {
                const bool lacksFp = end == StackEnd::kUnknownRegister && !registers.Has(kFp) &&
                                     !LacksReturnAddress(rule, registers);
                return lacksFp ? RecoverFramePointer(rule, registers, address, exact) : *end;
            }
            if (registers.values[kSp] < sp || (registers.values[kSp] == sp && !exact)) {
                return StackEnd::kTruncated;  // The caller is on another stack, or this one is corrupt.
            }
            exact = false;
        }
        return StackEnd::kTruncated;
    }

    // An emulator keeps the trampoline in anonymous memory.
    UnwindRule RuleOutsideModules(uint64_t pc) {
        return {.kind =
                    arch::IsSignalReturn(space_, pc + 1) ? UnwindRule::kSignalReturn : UnwindRule::kNoInfo};
    }

    Ending StepByRule(const UnwindRule& rule, Registers& registers) const {
        const bool fromFp = rule.kind == UnwindRule::kFromFp;
        if ((fromFp && !registers.Has(kFp)) ||
            (rule.returnOffset == 0 && !registers.Has(arch::kLinkRegister))) {
            return StackEnd::kUnknownRegister;
        }
        const uint64_t cfa =
            (fromFp ? registers.values[kFp] : registers.values[kSp]) + static_cast<uint64_t>(rule.cfaOffset);
        uint64_t returnAddress = registers.values[arch::kLinkRegister];
        if (rule.returnOffset != 0 &&
            !stack_.Load(cfa + static_cast<uint64_t>(rule.returnOffset), returnAddress)) {
            return StackEnd::kTruncated;
        }
        const bool hasFp = rule.fpOffset == 0 ? registers.Has(kFp)
                                              : stack_.Load(cfa + static_cast<uint64_t>(rule.fpOffset),
                                                            registers.values[kFp]);
        registers.known = hasFp ? uint64_t{1} << kFp : 0;
        registers.Set(kSp, cfa);
        registers.Set(kPc, returnAddress);
        return std::nullopt;
    }

    static bool LacksReturnAddress(const UnwindRule& rule, const Registers& registers) {
        return arch::kHasLinkRegister && rule.kind == UnwindRule::kFromSp && rule.returnOffset == 0 &&
               !registers.Has(arch::kLinkRegister);
    }

    Ending StepToLostCaller(const UnwindRule& rule, Registers& registers) {
        if (frames_.size() > 1) {
            return StackEnd::kUnknownRegister;  // A frame that has called another has saved its return
                                                // address.
        }
        const uint64_t cfa = registers.values[kSp] + static_cast<uint64_t>(rule.cfaOffset);
        const std::optional<LostCaller> caller =
            FindLostCaller(space_, rules_, stack_, frames_.back().functionStart, cfa);
        if (!caller) {
            return StackEnd::kUnknownRegister;
        }
        registers = caller->registers;
        guessed_ = guessed_ || !caller->certain;
        return std::nullopt;
    }

    bool StepOverSignal(Registers& registers) const {
        // The general registers come first; the rest of the context may be missing from the copy.
        std::array<uint64_t, Registers::kCapacity + 1> words{};
        uint64_t address = registers.values[kSp] + arch::SignalContextOffset();
        for (uint64_t& word : words) {
            if (!stack_.Load(std::exchange(address, address + 8), word)) {
                return false;
            }
        }
        mcontext_t context{};
        std::memcpy(&context, words.data(), std::min(sizeof context, sizeof words));
        arch::ReadSignalContext(context, registers);
        return true;
    }

    Ending StepSlowly(const UnwindRule& rule, Registers& registers, bool exact) {
        if (rule.kind == UnwindRule::kRoot) {
            return StackEnd::kComplete;
        }
        const CodeModule* module = frames_.back().module;
        if (rule.kind == UnwindRule::kNoInfo) {
            if (module != nullptr && module->module.path == "[vdso]") {
                const UnwindRule fromCode = arch::RuleInVdso(space_, registers.values[kPc]);
                if (fromCode.IsSimple()) {
                    return StepByRule(fromCode, registers);
                }
            }
            if (exact && arch::IsInLinkerStub(space_, registers.values[kPc]) && GuessFrameless(registers)) {
                return std::nullopt;
            }
            const bool stepped =
                (exact && GuessFrameless(registers)) || (module == nullptr && GuessByFp(registers));
            guessed_ = guessed_ || stepped;
            return stepped ? Ending() : StackEnd::kNoUnwindInfo;
        }
        const Ending end = arch::kHasScalableVectors && rule.kind == UnwindRule::kScalable
                               ? StepScalable(*module, registers)
                               : rules_.Reader().Step(space_, *module, stack_, registers);
        needsPlainWalk_ = needsPlainWalk_ || (end == StackEnd::kUnknownRegister && !plain_);
        return end;
    }

    Ending StepScalable(const CodeModule& module, Registers& registers) {
        const std::optional<VectorLength> length = DeduceVectorLength(space_, rules_, stack_, registers);
        if (!length) {
            return StackEnd::kUnknownRegister;
        }
        guessed_ = guessed_ || !length->certain;
        return rules_.Reader().Step(space_, module, stack_, registers, length->bytes);
    }

    std::optional<arch::CallSite> CallBefore(uint64_t returnAddress) {
        returnAddress = Unsigned(returnAddress);
        return space_.Find(returnAddress - 1) != nullptr ? arch::CallBefore(space_, returnAddress)
                                                         : std::nullopt;
    }

    // Stubs with no unwind table, such as the one around clone, mostly have no frame either.
    bool GuessFrameless(Registers& registers) {
        const UnwindRule frameless =
            arch::kHasLinkRegister
                ? UnwindRule{.kind = UnwindRule::kFromSp}
                : UnwindRule{.kind = UnwindRule::kFromSp, .cfaOffset = 8, .returnOffset = -8};
        Registers caller = registers;
        if (StepByRule(frameless, caller) || !CallBefore(caller.values[kPc])) {
            return false;
        }
        registers = caller;
        return true;
    }

    // JIT compilers that support perf keep a chain of frame pointers.
    bool GuessByFp(Registers& registers) {
        const UnwindRule chained{
            .kind = UnwindRule::kFromFp, .cfaOffset = 16, .returnOffset = -8, .fpOffset = -16};
        if (registers.values[kFp] < registers.values[kSp] || StepByRule(chained, registers)) {
            return false;
        }
        if (arch::kHasLinkRegister) {
            // The pair may lie anywhere in its frame, so only the caller's own pair tells the caller's sp.
            const UnwindRule caller = rules_.At(space_, Unsigned(registers.values[kPc]) - 1);
            if (caller.kind == UnwindRule::kFromSp && caller.fpOffset != 0) {
                registers.values[kSp] = registers.values[kFp] - caller.SavedFpAboveSp();
            }
        }
        return true;
    }

    // A blocked thread shows no frame pointer, and the last frame needs it. It points at a saved frame
    // pointer and a return address, but dead frames leave pairs that look the same. So the search is
    // confined to where the prologue says the pair is. Where the prologue cannot say, only a return
    // from a direct call to this very function will do, and that is marked as a guess.
    StackEnd RecoverFramePointer(const UnwindRule& rule, Registers registers, uint64_t address, bool exact) {
        if (std::exchange(recovering_, true)) {
            return StackEnd::kUnknownRegister;
        }
        const WalkedFrame frame = frames_.back();
        const size_t depth = frames_.size();
        const auto ruleAt = [&](uint64_t pc) { return rules_.At(space_, *frame.module, pc); };
        const arch::FrameEstimate estimate =
            arch::EstimateFrame(space_, frame.functionStart, rule, std::ref(ruleAt));
        const auto walkWith = [&](uint64_t fp) {
            frames_.resize(depth - 1);
            guessed_ = false;
            registers.Set(kFp, fp);
            registers.Set(kPc, address);
            return From(registers, exact);
        };
        const bool guessedBefore = guessed_;
        const uint64_t first = registers.values[kSp] + estimate.distance;
        std::optional<uint64_t> plausible;
        uint64_t returnAddress = 0;
        int trials = 0;
        for (uint64_t fp = first; (!estimate.fixed || fp <= first + kArgumentSlack) &&
                                  trials < kMaxTrialWalks && stack_.Load(fp + 8, returnAddress);
             fp += 8) {
            const std::optional<arch::CallSite> call = CallBefore(returnAddress);
            const bool callsThis = call && call->target == frame.functionStart;
            if (estimate.fixed ? !call && !IsHandlerReturn(returnAddress) : !callsThis) {
                continue;
            }
            ++trials;
            const StackEnd end = walkWith(fp);
            const bool ranOut = end == StackEnd::kTruncated &&
                                (frames_.size() >= depth + kConvincingFrames || frames_.size() == maxFrames_);
            if (end == StackEnd::kComplete || ranOut) {
                const bool direct = call && call->target && !callsThis;
                guessed_ =
                    guessed_ || guessedBefore || !estimate.fixed || (direct && !MayTailCall(*call->target));
                return end;
            }
            plausible = plausible || !callsThis ? plausible : fp;
        }
        if (plausible && estimate.fixed) {
            walkWith(*plausible);  // A fiber, say, has no root to reach.
            return StackEnd::kGuessed;
        }
        frames_.resize(depth);
        guessed_ = guessedBefore;
        return StackEnd::kUnknownRegister;
    }

    bool MayTailCall(uint64_t function) {
        const CodeModule* module = space_.Find(function);
        return module != nullptr &&
               arch::MayJumpOut(space_, function, rules_.At(space_, *module, function).functionSize);
    }

    bool IsHandlerReturn(uint64_t address) {
        return space_.Find(address) != nullptr && arch::IsSignalReturn(space_, address);
    }

    AddressSpace& space_;
    RuleCache& rules_;
    const StackCopy& stack_;
    const size_t maxFrames_;
    const uint64_t addressMask_;
    const bool plain_;
    Vector<WalkedFrame>& frames_;
    uint64_t& top_;
    bool guessed_ = false;
    bool recovering_ = false;
    bool needsPlainWalk_ = false;
};

}  // namespace

const WalkedStack& StackUnwinder::Unwind(AddressSpace& space, const StackCopy& stack, size_t maxFrames) {
    StackWalk walk(space, rules_, stack, maxFrames, false, result_);
    result_.end = walk.Run();
    const bool retry = result_.end != StackEnd::kComplete && walk.NeedsPlainWalk();
    return retry ? UnwindPlainly(space, stack, maxFrames) : result_;
}

const WalkedStack& StackUnwinder::UnwindPlainly(AddressSpace& space, const StackCopy& stack,
                                                size_t maxFrames) {
    result_.end = StackWalk(space, rules_, stack, maxFrames, true, result_).Run();
    return result_;
}

bool StackUnwinder::StepOut(AddressSpace& space, StackCopy& stack) {
    const CodeModule* module = space.Find(stack.registers.values[kPc]);
    if (module == nullptr || rules_.Reader().Step(space, *module, stack, stack.registers)) {
        return false;
    }
    stack.registers.values[kPc] = (stack.registers.values[kPc] & space.CodeAddressMask()) - 1;
    return true;
}

}  // namespace stackprinter::detail
