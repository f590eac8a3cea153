#include "os/elf_image.h"

#include "os/elf_identity.h"
#include "support/built_module.h"

using namespace stackprinter::detail;

TEST_CASE("a binary and its debug file give the same build id, with or without program headers") {
    const testing::ScratchDir dir;
    const std::string binary = testing::BuildPlugin(dir / "a.so", "Alpha", {"-Wl,--build-id=0x00ff10a5c3"});
    CHECK(testing::ModuleOf(binary).buildId == "00ff10a5c3");
    testing::MustRun({"objcopy", "--only-keep-debug", binary, dir / "a.debug"});
    std::string bytes = testing::ReadFile(dir / "a.debug");
    bytes.replace(offsetof(Elf64_Ehdr, e_phnum), 2, 2, '\0');
    testing::WriteFile(dir / "sections.debug", bytes);
    for (const char* name : {"a.so", "a.debug", "sections.debug"}) {
        const auto identity = ReadElfIdentity(File::OpenRegular((dir / name).c_str()));
        REQUIRE(identity);
        CHECK(identity->buildId == "00ff10a5c3");
        CHECK(identity->holdsCode == (dir / name == binary));
    }
}

TEST_CASE("only a whole 64-bit little-endian ELF header leads to tables") {
    const testing::ScratchDir dir;
    const std::string whole = testing::ReadFile("/proc/self/exe").substr(0, 4096);
    const auto describe = [&dir](const std::string& bytes) {
        testing::WriteFile(dir / "file", bytes);
        const File file = File::OpenRegular((dir / "file").c_str());
        const ElfImage image(file);
        return std::string(image.IsSupported() ? "supported" : "refused") +
               (image.Is32Bit() ? ", 32-bit" : "") + (image.ProgramHeaders().empty() ? "" : ", segments");
    };
    const auto with = [&whole](size_t at, char byte) { return std::string(whole).replace(at, 1, 1, byte); };
    CHECK(describe(whole) == "supported, segments");
    CHECK(describe(whole.substr(0, 100)) == "supported");
    CHECK(describe(whole.substr(0, 63)) == "refused");
    CHECK(describe(with(EI_MAG1, 'X')) == "refused");
    CHECK(describe(with(EI_DATA, ELFDATA2MSB)) == "refused");
    CHECK(describe(with(EI_CLASS, ELFCLASS32)) == "refused, 32-bit");
    CHECK_FALSE(ElfImage(uint64_t{0}).IsSupported());
}
