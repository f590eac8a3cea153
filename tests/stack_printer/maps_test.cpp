// From pcs to frames: live maps, maps files and a report's modules.
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <optional>

#include "api/report_access.h"
#include "print/stack_text.h"
#include "stack_printer/printer.h"
#include "support/built_module.h"
#include "support/child.h"

namespace testing {
namespace {

namespace detail = stackprinter::detail;

std::string FrameAt(uintptr_t pc, const std::shared_ptr<DfxMaps>& maps) {
    const std::string text = ReadyPrinter(maps).Print({{0, 1, 0, pc}});
    return text.substr(6, text.size() - 7);
}

// Linked so that its addresses differ from its file offsets.
struct MappedPlugin {
    std::string Named() const {
        return fmt::format("pc {:016x} {}(Hidden(int)+2)({})", address + 2, path,
                           std::string_view(module.buildId));
    }
    std::string Unnamed() const { return fmt::format("pc {:016x} {}", address + 2 - 0x200000, path); }

    ScratchDir dir;
    std::string path = BuildPlugin(dir / "my plugin.so", "Hidden", {"-Wl,-Ttext-segment=0x200000"});
    detail::Module module = ModuleOf(path);
    uint64_t address = AddressIn(path, "Hidden");
    LoadedPlugin loaded{path};
    uintptr_t pc = loaded.StaticFunction() + 2;
};

TEST_CASE("a frame has the module's own address, path, function and build id") {
    const MappedPlugin plugin;
    CHECK(FrameAt(plugin.pc, DfxMaps::Create()) == plugin.Named());
    CHECK(FrameAt(plugin.pc, Unwinder().GetMaps()) == plugin.Named());
    WriteFile(plugin.dir / "maps", ReadFile("/proc/self/maps"));
    CHECK(FrameAt(plugin.pc, DfxMaps::Create(1, plugin.dir / "maps")) == plugin.Named());

    std::optional<Child> child(std::in_place, pause);
    const pid_t pid = child->Pid();
    const auto childMaps = DfxMaps::Create(pid);
    child.reset();
    CHECK(FrameAt(plugin.pc, childMaps) == plugin.Named());
    CHECK_FALSE(DfxMaps::Create(pid));
}

TEST_CASE("a module whose file was replaced keeps its build id and gets no new names") {
    const MappedPlugin plugin;
    const auto before = DfxMaps::Create();
    std::filesystem::remove(plugin.path);
    BuildPlugin(plugin.path, "Newcomer", {"-Wl,-Ttext-segment=0x200000"});
    for (const auto& maps : {before, DfxMaps::Create()}) {
        CHECK_THAT(FrameAt(plugin.pc, maps), Has(std::string(plugin.module.buildId)) && !Has("Newcomer"));
    }
    WriteFile(plugin.dir / "maps", ReadFile("/proc/self/maps"));
    CHECK(FrameAt(plugin.pc, DfxMaps::Create(0, plugin.dir / "maps")) == plugin.Unnamed());
}

TEST_CASE(
    "a maps file from another machine is named from the given folders, never from a file that does not fit",
    "") {
    const MappedPlugin plugin;
    const std::string maps = ReadFile("/proc/self/maps");
    const auto frame = [&](const Words& dirs) {
        const detail::AddressMap map = detail::ParseMapsText(maps, detail::ModuleFinder(dirs));
        return detail::PcText(plugin.pc, map, detail::ProcessSymbolizer());
    };
    const ScratchDir builds;
    std::filesystem::copy(plugin.path, builds / "my plugin.so");
    std::filesystem::remove(plugin.path);
    WriteFile(builds / "more.s", ".text\n.skip 70000\n.section .note.GNU-stack\n");
    BuildPlugin(plugin.path, "Newcomer", {builds / "more.s"});
    CHECK(frame({}) == plugin.Unnamed());
    CHECK_THAT(frame({builds.Path()}), Has(std::string(plugin.module.buildId)));

    std::filesystem::create_directory(builds / "other");
    BuildPlugin(builds / "other/my plugin.so", "Rival");
    CHECK(frame({builds.Path()}) == plugin.Unnamed());
}

TEST_CASE("a maps file reads the same however it was saved") {
    const std::string newline = GENERATE("\n", "\r\n", "\r", "\n\n \n");
    std::string text;
    for (uint64_t row = 0; row < 5000; ++row) {
        text += fmt::format("{:x}-{:x} r-xp 00003000 fe:01 9   /gone/lib{}.so{}", (row + 16) << 16,
                            (row + 17) << 16, row, newline);
    }
    for (const char* row :
         {"1000-2000 rwxp 00000000 00:00 0", "2000-3000 r-xp 00000000 00:00 0    [anon:js code]",
          "3000-4000 r-xp 00001000 103:02 77  /gone/My App/a b.so (deleted)",
          "4000-5000 r-xp 00000000 103:02 78  /gone/\x1b[2J.so"}) {
        text += newline + row;
    }
    const ScratchDir dir;
    WriteFile(dir / "maps", text);
    const auto maps = DfxMaps::Create(0, dir / "maps");
    CHECK(FrameAt(0x1010, maps) == "pc 0000000000001010 [Unknown]");
    CHECK(FrameAt(0x2010, maps) == "pc 0000000000000010 [anon:js code]");
    CHECK(FrameAt(0x3010, maps) == "pc 0000000000001010 /gone/My App/a b.so");
    CHECK(FrameAt(0x4fff, maps) == "pc 0000000000000fff /gone/\\x1b[2J.so");
    CHECK(FrameAt(0x5000, maps) == "pc 0000000000005000 [Unknown]");
    CHECK(FrameAt((4999 + 16) << 16, maps) == "pc 0000000000003000 /gone/lib4999.so");
}

TEST_CASE("maps can come through a pipe, and one with no writer does not block") {
    const ScratchDir dir;
    const std::string path = dir / "pipe";
    REQUIRE(mkfifo(path.c_str(), 0600) == 0);
    CHECK(FrameAt(0x1010, DfxMaps::Create(0, path)) == "pc 0000000000001010 [Unknown]");

    const detail::File keepsContent = detail::File::Open(path.c_str(), O_RDONLY | O_NONBLOCK);
    WriteFile(path, "1000-2000 r-xp 00000000 00:00 0 /gone");
    CHECK(FrameAt(0x1010, DfxMaps::Create(0, path)) == "pc 0000000000000010 /gone");
}

TEST_CASE("what is not a maps file is refused") {
    const ScratchDir dir;
    WriteFile(dir / "prose", "Dear diary\n");
    WriteFile(dir / "huge", "");
    std::filesystem::resize_file(dir / "huge", uint64_t{1} << 40);
    for (const char* name : {"missing", "prose", "huge", "."}) {
        CHECK_FALSE(DfxMaps::Create(0, dir / name));
    }
}

TEST_CASE("a report's samples feed a printer, with modules that shared an address and with JIT names") {
    using std::chrono::microseconds;
    const ScratchDir dir;
    auto data = std::make_shared<detail::ReportData>();
    data->start = microseconds(100);
    data->threads = {{7, "main"}, {8, "other"}};
    for (const std::string name : {"First", "Second"}) {
        const std::string path = BuildPlugin(dir / name, name);
        data->frames.push_back({data->modules.size(), AddressIn(path, name)});
        data->modules.push_back(ModuleOf(path, 0x7f0000000000));
    }
    data->frames.push_back({std::nullopt, 0x5008, 0x5000, "js:render"});
    data->frames.push_back({std::nullopt, 0x6000});
    const auto id = [](uint32_t node) { return detail::StackId{node}; };
    data->nodes = {{id(0), 2}, {id(1), 0}, {id(1), 1}, {id(0), 3}};
    data->samples = {{.tid = 7, .stack = id(2), .count = 1, .time = microseconds(1)},
                     {.tid = 7, .time = microseconds(2)},
                     {.tid = 7, .stack = id(3), .count = 2, .time = microseconds(3)},
                     {.tid = 8, .stack = id(4), .count = 1, .time = microseconds(4)}};
    const stackprinter::Report report = detail::ReportAccess::Make(data);

    ReadyPrinter printer(report.Maps());
    for (const pid_t tid : report.ThreadIds()) {
        for (const TimeStampedPcs& sample : report.Samples(tid)) {
            printer.PutPcsInTable(sample.pcVec, tid, sample.snapshotTime);
        }
    }
    const auto leaf = [&](size_t index, const char* name) {
        return fmt::format("#01 pc {:016x} {}({}(int)+0)({})\n", data->frames[index].address, dir / name,
                           name, std::string_view(data->modules[index].buildId));
    };
    CHECK(printer.GetTreeStack(7) == "3 #00 pc 0000000000005008 [jit](js:render+8)\n  2 " +
                                         leaf(1, "Second") + "  1 " + leaf(0, "First"));
    CHECK(printer.GetTreeStack(8, true) ==
          "1 #00 pc 0000000000006000 [Unknown] 1970-01-01-00-00-00.000104\n");
    CHECK(report.Samples().at(0).pcVec[0] == 0x7f0000000000 + data->frames[0].address);
    CHECK(report.Samples(9).empty());

    using enum detail::StackTextFormat;
    detail::Symbolizer& symbolizer = detail::ProcessSymbolizer();
    CHECK(StackText(*data, kTree, symbolizer) == printer.GetTreeStack(7));
    CHECK(StackText(*data, kHeaviest, symbolizer) == printer.GetHeaviestStack(7));
    CHECK(StackText(*data, kFull, symbolizer) == printer.GetFullStack(report.Samples()));
    CHECK(Serialized(ToFrameMap(*data)) == Serialized(printer.GetThreadSampledFrames()));

    data->samples[2].count = 2'000'000'000;
    CHECK(ToFrameMap(*data).at(7)[0].count == 2'000'000'001);
}

}  // namespace
}  // namespace testing
