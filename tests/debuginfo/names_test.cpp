// Names and lines that compilers and linkers make hard to get right.
#include "analysis/function_names.h"
#include "debuginfo/release.h"
#include "debuginfo/split_dwarf.h"
#include "support/skip.h"

namespace stackprinter::detail {
namespace {

using namespace testing;

void NeedProgram(const std::string& program) {
    if (Run({"sh", "-c", "command -v " + program}).status != 0) {
        Skip(program + " is not installed");
    }
}

TEST_CASE("a name of many kilobytes is demangled, inlined or not") {
    std::string types;
    std::string list;
    for (int type = 0; type < 300; ++type) {
        const std::string name = "ConfigurationOption" + std::to_string(type);
        types.append("struct ").append(name).append(";");
        list.append(type > 0 ? "," : "").append(name);
    }
    const Release release({"g++"}, 1,
                          "#include \"parser.h\"\n" + types + R"(
        template <class...> struct Pipeline {
            [[gnu::always_inline]] static int Stage(int x) { return app::Parser::Step(x); }
            [[gnu::noinline]] static int Run(int x) { return Stage(x); }
        };
        extern "C" int Start(int x) { return Pipeline<)" +
                              list + ">::Run(x) + 1; }");
    const auto symbols = DebugSymbolizer({release.unstripped}).Resolve(release.module, release.probe);
    REQUIRE(symbols.size() == 3);
    CHECK(ShortName(symbols[1].function) == "Pipeline<...>::Stage(int)");
    CHECK(ShortName(symbols[2].function) == "Pipeline<...>::Run(int)");
    CHECK_THAT(symbols[2].function, Has("ConfigurationOption299>"));
}

TEST_CASE("functions that the linker folded get a name and a line that belong together") {
    NeedProgram("ld.lld");
    const std::string compiler = GENERATE("g++", "clang++");
    // The symbol table prefers the shortest name, the linker keeps the first, and the last has the last rows.
    const Release release({compiler, "-ffunction-sections", "-fuse-ld=lld", "-Wl,--icf=all"}, 1,
                          R"(char probe;
        [[gnu::noinline]] int Source(int x) { asm volatile("nop"); return x; }
        [[gnu::noinline]] int LongestName(int x) { return Source(x) * 3; }
        [[gnu::noinline]] int Brief(int x) { return Source(x) * 3; }
        [[gnu::noinline]] int Middling(int x) { return Source(x) * 3; }
        extern "C" int Start(int x) { return LongestName(x) + Brief(x + 1) + Middling(x + 2); })");
    const uint64_t start = AddressIn(release.unstripped, "Brief");
    REQUIRE(start == AddressIn(release.unstripped, "LongestName"));
    const std::map<std::string, uint32_t> lines{
        {"LongestName(int)", 3}, {"Brief(int)", 4}, {"Middling(int)", 5}};
    DebugSymbolizer symbolizer({release.unstripped});
    for (uint64_t address = start; address < start + 8; ++address) {
        const Symbol symbol = symbolizer.Resolve(release.module, address).back();
        CHECK(symbol.line == lines.at(symbol.function));
    }
}

TEST_CASE("an internal alias does not replace the name that callers use") {
    const Release release({"g++"}, 1, R"(extern "C" {
        [[gnu::noinline]] int __app_read(int x) { asm volatile(".globl probe\nprobe: nop"); return x; }
        [[gnu::alias("__app_read")]] int app_read(int);
        int Start(int x) { return app_read(x) + 1; } })");
    DebugSymbolizer symbolizer({release.unstripped});
    CHECK(release.Frames(symbolizer) == Words{"app_read app.cpp:2"});
}

TEST_CASE("a .dwp file gives inlined frames, or the reason why it cannot") {
    NeedProgram("llvm-dwp");
    const Release release({"g++", "-gdwarf-4", "-gsplit-dwarf"});
    const std::string part = FilesIn(release.dir.Path(), ".dwo").at(0);
    const std::string package = release.symbols + "/unstripped.dwp";
    MustRun({"llvm-dwp", part, "-o", package});
    std::filesystem::remove(part);
    const Words dirs{release.unstripped, release.symbols};
    CHECK_THAT(release.Warning(DebugSymbolizer(dirs), {"app::Outer(int) parser.h:4"}),
               Has(package + (ReadsDwarfPackages() ? " to " : " needs elfutils 0.191 or later")));
    if (ReadsDwarfPackages()) {
        std::filesystem::create_symlink(package, release.unstripped + ".dwp");
        release.CheckComplete(DebugSymbolizer(dirs));
    }
}

}  // namespace
}  // namespace stackprinter::detail
