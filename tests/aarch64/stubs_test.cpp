// The linker writes no unwind tables for its stubs on aarch64, so they are known by their code.
#include <cstring>
#include <vector>

#include "sampler/arch/arch.h"
#include "support/catch.h"

namespace {

namespace detail = stackprinter::detail;

class Instructions : public detail::AddressSpace {
public:
    explicit Instructions(std::vector<uint32_t> code) : code_(std::move(code)) {}

    const detail::CodeModule* Find(uint64_t /*pc*/) override { return nullptr; }
    bool Read(uint64_t address, void* buffer, size_t size) override {
        const uint64_t first = (address - kStart) / 4;
        if (address < kStart || first + size / 4 > code_.size()) {
            return false;
        }
        std::memcpy(buffer, &code_[first], size);
        return true;
    }

    // An S for each instruction that is in a stub, and a dot for each other.
    std::string Stubs() {
        std::string marks;
        for (size_t index = 0; index < code_.size(); ++index) {
            marks += detail::arch::IsInLinkerStub(*this, kStart + index * 4) ? 'S' : '.';
        }
        return marks;
    }

private:
    static constexpr uint64_t kStart = 0x10000;
    std::vector<uint32_t> code_;
};

}  // namespace

TEST_CASE("each instruction of a linker's stub is known as one, and none beside it") {
    constexpr uint32_t kNop = 0xd503201f;
    constexpr uint32_t kBti = 0xd503245f;
    constexpr uint32_t kPushPair = 0xa9bf7bf0;
    const auto stubAfter = [](uint32_t before) {
        return Instructions({kNop, before, 0x90000110, 0xf9400211, 0x91000210, 0xd61f0220, kNop}).Stubs();
    };
    CHECK(stubAfter(kNop) == "..SSSS.");
    CHECK(stubAfter(kBti) == ".SSSSS.");
    CHECK(stubAfter(kPushPair) == ".......");
}
