// Where debug files are found, and what is said when they are not.
#include <gnu/libc-version.h>
#include <sys/stat.h>

#include "debuginfo/release.h"

namespace stackprinter::detail {
namespace {

using namespace testing;
namespace fs = std::filesystem;

TEST_CASE("a debug file is found in a .build-id tree, and under any name in a folder of builds") {
    const Release release;
    release.Split();
    const bool inTree = GENERATE(true, false);
    const fs::path place = fs::path(release.symbols) / (inTree ? ".build-id/" + release.id.substr(0, 2) +
                                                                     "/" + release.id.substr(2) + ".debug"
                                                               : "2026 March/x86/anything");
    fs::create_directories(place.parent_path());
    fs::rename(release.debug, place);
    MustRun({"strip", release.unstripped, "-o", release.symbols + "/0-stripped"});
    release.CheckComplete(DebugSymbolizer({release.dir / "src", release.symbols}));
}

TEST_CASE("a binary that is still in place needs no folder") {
    const Release release;
    fs::copy(release.unstripped, release.binary);
    release.CheckComplete(DebugSymbolizer());
}

TEST_CASE("libc's debug file is found in the system's folder") {
    Dl_info libc{};
    dladdr(gnu_get_libc_version(), &libc);
    const auto function = reinterpret_cast<uintptr_t>(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"));
    DebugSymbolizer symbolizer;
    const auto symbols =
        symbolizer.Resolve(ModuleOf(libc.dli_fname), function - reinterpret_cast<uintptr_t>(libc.dli_fbase));
    INFO("this needs libc6-dbg");
    REQUIRE(symbols.size() == 1);
    CHECK(symbols[0].function == "gnu_get_libc_version");
    CHECK_THAT(symbols[0].file, Has("version.c"));
}

TEST_CASE(".gnu_debuglink is followed, to the same build only") {
    const Words compiler = {"g++", GENERATE("-Wl,--build-id", "-Wl,--build-id=none")};
    const Release release(compiler);
    release.Split();
    MustRun({"objcopy", "--strip-all", "--add-gnu-debuglink=" + release.debug, release.unstripped,
             release.binary});
    release.CheckComplete(DebugSymbolizer({release.symbols}));

    fs::create_directory(release.dir / "bin/.debug");
    const std::string place = release.dir / GENERATE("bin/app.debug", "bin/.debug/app.debug");
    fs::rename(release.debug, place);
    release.CheckComplete(DebugSymbolizer());

    const Release other(compiler, 2);
    other.Split();
    fs::rename(other.debug, place);
    CHECK_THAT(release.Warning(DebugSymbolizer(), {}), Has("refused " + place));

    fs::remove(place);
    REQUIRE(mkfifo(place.c_str(), 0600) == 0);
    CHECK_THAT(release.Warning(DebugSymbolizer(), {}), Has("no symbols"));
}

TEST_CASE("MiniDebugInfo gives function names") {
    const Release release;
    release.Split({"--strip-debug"});
    MustRun({"xz", "-0", release.debug});
    const std::string packed = release.debug + ".xz";
    const Words embed = {"objcopy",          "--strip-all", "--add-section", ".gnu_debugdata=" + packed,
                         release.unstripped, release.binary};
    MustRun(embed);
    CHECK_THAT(release.Warning(DebugSymbolizer(), {"app::Outer(int)"}),
               Has("no files, lines or inlined frames"));

    fs::resize_file(packed, 100);
    MustRun(embed);
    CHECK_THAT(release.Warning(DebugSymbolizer(), {}),
               Has("MiniDebugInfo in " + release.binary + " is damaged"));
}

TEST_CASE("another build is refused, with both build ids") {
    const Release release;
    const Release other({"g++"}, 2);
    const std::string place = release.dir / GENERATE("bin/app", "symbols/app", "symbols/app.debug");
    fs::copy(other.unstripped, place);
    CHECK(release.Warning(DebugSymbolizer({release.symbols}), {}) ==
          release.binary + " (build id " + release.id + "): no symbols; refused " + place +
              ", which is of another build (build id " + other.id +
              "); pass --symbols DIR with its debug file or unstripped binary, or try --debuginfod");
}

TEST_CASE("a warning says what is missing") {
    Release release({"g++", "-rdynamic"});
    SECTION("stripped") {
        MustRun({"strip", release.unstripped, "-o", release.binary});
        CHECK_THAT(release.Warning(DebugSymbolizer(), {"app::Outer(int)"}), Has("exported functions only"));
    }
    SECTION("cut short") {
        fs::copy(release.unstripped, release.debug);
        fs::resize_file(release.debug, 5000);
        CHECK_THAT(release.Warning(DebugSymbolizer({release.symbols}), {}),
                   Has(release.debug + " is cut short"));
    }
    SECTION("nothing to check the file against") {
        fs::copy(release.unstripped, release.binary);
        release.module.buildId.clear();
        DebugSymbolizer symbolizer;
        CHECK(release.Frames(symbolizer).size() == 3);
        CHECK_THAT(symbolizer.Warnings().at(0), Has("may be of another build"));
    }
}

TEST_CASE("each build gets one inert line, however many paths and addresses it has") {
    DebugSymbolizer symbolizer;
    for (const char* path : {"/gone/b", "/gone/a\x1b[2J\n"}) {
        for (const char* buildId : {"1111", "2222"}) {
            symbolizer.Resolve({path, buildId}, 1);
            symbolizer.Resolve({path, buildId}, 2);
        }
    }
    const Words warnings = symbolizer.Warnings();
    REQUIRE(warnings.size() == 2);
    CHECK_THAT(warnings[1], Has("/gone/a\\x1b[2J\\x0a (build id 2222): no symbols"));
}

}  // namespace
}  // namespace stackprinter::detail
