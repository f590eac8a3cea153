// Usage: stall_folder DIR COUNT. Writes COUNT janks of about a second to DIR/1, in format 1, and the same
// ones to DIR/2, in format 2. Their stacks are real: this program first stalls in several ways under a
// watchdog, and each blob is 100 samples drawn from one of those stalls.
#include <fmt/format.h>
#include <stackprinter/stackprinter.h>
#include <zlib.h>

#include <filesystem>
#include <fstream>
#include <future>
#include <map>
#include <nlohmann/json.hpp>
#include <random>
#include <regex>
#include <sstream>
#include <thread>

#include "../measure.h"
#include "api/report_access.h"
#include "core/interner.h"
#include "core/text.h"
#include "serialize/report_blob.h"
#include "serialize/report_sections.h"

namespace shop {

using namespace std::chrono_literals;

std::minstd_rand gRandom;
volatile size_t gResult = 0;

std::string Orders() {
    std::string text = "[";
    for (int order = 0; order < 200; ++order) {
        text +=
            fmt::format(R"({{"id": {}, "price": {:.2f}, "tags": ["t{}"]}},)", gRandom(), order * 0.37, order);
    }
    return text + "{}]";
}

void ParseOrders() {
    gResult = nlohmann::json::parse(Orders()).dump().size();
}

void FindPrices() {
    const std::string text = Orders();
    const std::regex price(R"([0-9]+\.[0-9]+)");
    gResult = static_cast<size_t>(std::distance(std::sregex_iterator(text.begin(), text.end(), price), {}));
}

void IndexWords() {
    std::istringstream words(Orders());
    std::map<std::string, std::vector<size_t>> index;
    for (std::string word; words >> word;) {
        index[word].push_back(index.size());
    }
    gResult = index.size();
}

void SortRows() {
    std::vector<std::string> rows(2000);
    std::ranges::generate(rows, [] { return "row number " + std::to_string(gRandom()); });
    std::ranges::sort(rows);
    gResult = rows.front().size();
}

void SaveOrders() {
    const std::string text = Orders();
    std::vector<Bytef> packed(compressBound(text.size()));
    uLongf size = packed.size();
    compress(packed.data(), &size, reinterpret_cast<const Bytef*>(text.data()), text.size());
    std::this_thread::sleep_for(500us);
    gResult = size;
}

void ListFiles() {
    for (const auto& entry : std::filesystem::directory_iterator("/usr/bin")) {
        gResult = entry.path().filename().string().size() + (entry.is_symlink() ? 1 : 0);
    }
}

template <void (*kWork)()>
void Handle() {
    for (const double end = bench::Seconds() + 1; bench::Seconds() < end;) {
        kWork();
    }
}

}  // namespace shop

namespace stackprinter::detail {
namespace {

constexpr int kSamples = 100;

ReportData RecordStall(const char* name, void (*handler)()) {
    std::promise<Report> delivered;
    Options options{.sampleInterval = std::chrono::milliseconds(4)};
    options.onReport = [&](const Report& report) { delivered.set_value(report); };
    Watchdog watchdog(options);
    const ThreadWatch watch = watchdog.WatchThisThread("main");
    {
        const Task task(name);
        bench::Below<8>(handler);
    }
    return ReportAccess::Data(delivered.get_future().get());
}

/// Another stall of the same handler, on another machine, with only the frames that its own samples have.
ReportData DrawStall(const ReportData& real, std::mt19937_64& random) {
    ReportData data = real;
    data.id = random();
    data.start += std::chrono::seconds(random() % 1'000'000);
    data.host = Format("kiosk-{}", random() % 2000);
    data.annotations = {{"screen", Format("screen {}", random() % 20)}, {"version", "2.1"}};
    const uint64_t shift = random() % 100'000 * 4096;
    for (Module& module : data.modules) {
        module.start += shift;
        module.end += shift;
        module.bias += shift;
    }
    data.frames.clear();
    data.nodes.clear();
    data.samples.clear();
    data.duration = {};
    Interner<uint32_t> frames;
    Interner<std::pair<StackId, uint32_t>> nodes;
    for (int taken = 0; taken < kSamples; ++taken) {
        Sample sample = real.samples[random() % real.samples.size()];
        const Vector<uint32_t> calls = FramesOf(real, std::exchange(sample.stack, kNoStack));
        for (auto call = calls.rbegin(); call != calls.rend(); ++call) {
            const StackNode node{sample.stack, frames.AddTo(data.frames, *call, real.frames[*call])};
            sample.stack = StackId{nodes.AddTo(data.nodes, {node.parent, node.frame}, node) + 1};
        }
        sample.weight = Nanos(9'000'000 + random() % 2'000'000);
        sample.time = data.duration += sample.weight;
        data.samples.push_back(sample);
    }
    return data;
}

String EncodeFormat1(const ReportData& report) {
    String payload;
    ByteWriter writer(payload);
    ForEachSection(report, [&writer](uint64_t tag, const auto&... fields) {
        if (tag <= kLastTagOfVersion1) {
            writer(fields...);
        }
    });
    Envelope envelope = kReportEnvelope;
    envelope.version = 1;
    return envelope.Wrap(payload);
}

bool WriteFolders(const std::filesystem::path& dir, uint64_t count) {
    using namespace shop;
    std::vector<ReportData> stalls{
        RecordStall("parse", Handle<ParseOrders>), RecordStall("find", Handle<FindPrices>),
        RecordStall("index", Handle<IndexWords>),  RecordStall("sort", Handle<SortRows>),
        RecordStall("save", Handle<SaveOrders>),   RecordStall("list", Handle<ListFiles>)};
    for (ReportData& stall : stalls) {
        std::erase_if(stall.samples, [](const Sample& sample) { return sample.count == 0; });
    }
    std::filesystem::create_directories(dir / "1");
    std::filesystem::create_directories(dir / "2");
    std::mt19937_64 random;
    for (uint64_t number = 0; number < count; ++number) {
        const ReportData data = DrawStall(stalls[number % stalls.size()], random);
        const std::string name = fmt::format("{:016x}.spr", data.id);
        if (!(std::ofstream(dir / "1" / name) << EncodeFormat1(data) << std::flush) ||
            !(std::ofstream(dir / "2" / name) << EncodeReport(data) << std::flush)) {
            return false;
        }
    }
    return true;
}

}  // namespace
}  // namespace stackprinter::detail

int main(int argc, char** argv) {
    using namespace stackprinter::detail;
    const std::optional<uint64_t> count = argc == 3 ? ParseNumber<uint64_t>(argv[2]) : std::nullopt;
    if (!count || !WriteFolders(argv[1], *count)) {
        fmt::print(stderr, "usage: stall_folder DIR COUNT, where DIR has room for 8 KiB a stall\n");
        return 1;
    }
}
