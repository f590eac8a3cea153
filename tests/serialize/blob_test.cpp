#include <sstream>

#include "serialize/report_blob.h"
#include "serialize/sections.h"
#include "serialize/snapshot_blob.h"
#include "support/catch.h"
#include "support/scratch.h"

using namespace stackprinter;
using namespace stackprinter::detail;
using namespace std::chrono_literals;

namespace {

// The content of data/report-v1.spr and report-v2.spr: every field that they have set, and no two alike.
// Leave it as it is: a new section gets a report and a file of its own.
ReportData GoldenReport() {
    ReportData report{0xf00dfacecafe0001,
                      StallKind::kHang,
                      StallOutcome::kOngoing,
                      "click \xff\n",
                      1772355600123456789ns,
                      5003ms,
                      17ms,
                      5s,
                      41,
                      "/opt/app",
                      "kiosk-7",
                      "aarch64"};
    report.threads = {{41, "main", ThreadRole::kSubject, 42}, {42, "worker", ThreadRole::kLockOwner, 41}};
    report.modules = {{"/opt/app", "ab12", 0x550000001000, 0x550000009000, 0x550000000000, 0},
                      {"/opt/old.so", "", 0x7000, 0x8000, 0x6000, 77}};
    report.frames = {{0, 0x1234, 0x1200, ""},
                     {1, 0x1010, 0, ""},
                     {std::nullopt, 0xffffffffff600001, 0xffffffffff600000, "JS:render"}};
    report.nodes = {{kNoStack, 0}, {StackId{1}, 1}, {StackId{1}, 2}};
    report.taskNames = {"click", "inner"};
    report.waits = {{"futex", "futex_wait", "pipe:[9]", 42}};
    report.samples = {
        {41, kNoStack, StackEnd::kComplete, StallCause::kOther, std::nullopt, std::nullopt, 0, 13ms, 13ms},
        {41, StackId{2}, StackEnd::kTruncated, StallCause::kLock, 1, 0, 499, 23ms, 4990ms},
        {42, StackId{3}, StackEnd::kGuessed, StallCause::kRunning, 0, std::nullopt, 1, 30ms, 9ms}};
    report.deadlock = {41, 42};
    report.counters = {2ms, 3ms, 4, 5, 6, std::nullopt, {0, 3}};
    report.perfCounters = {{"cycles", 123456789012, true, false}};
    report.recentTasks = {{"paint", 40ms, 7ms}};
    report.annotations = {{"version", "2.1"}};
    report.lostSamples = 8;
    report.suppressedBefore = 9;
    report.failedBefore = 10;
    report.notes = {"A note."};
    return report;
}

// The content of data/report-v2-sections-13-17.spr.
ReportData GoldenReportWithLaterSections() {
    ReportData report = GoldenReport();
    report.backlogTasks = 30;
    report.posting = {{1, 0}, 21ms};
    report.busyness = {4s, 900ms};
    report.recentTasks[0].stack = StackId{2};
    report.load = {2s, 101ms, 102ms, std::nullopt, 104ms, "/app.slice"};
    report.waits[0].held = Held::kInterpreter;
    report.threads[0].likelyWaitsFor = 42;
    report.processes = {{77, "sh", 42, ProcessTie::kPipe, true, 3s, StallCause::kIo, false, "pipe_read"}};
    report.frames[1].plumbing = true;
    report.frames.push_back({std::nullopt, 1, 7, "Cache.load", "/opt/cache.py", 9});
    return report;
}

SnapshotData GoldenSnapshot() {
    SnapshotData snapshot{"x86_64", 41, {}, 0x7ffc0000, String("stack\0bytes", 11), GoldenReport().modules,
                          "\177ELF"};
    snapshot.registers.Set(7, 0x7ffc0000);
    snapshot.registers.Set(16, 0x550000001234);
    return snapshot;
}

ReportData Decode(std::string_view blob) {
    std::istringstream in{std::string(blob)};
    return DecodeReport(in);
}

// The content of data/report-newer.spr: an unknown value of each enum, and a section that no version has.
String NewerBlob() {
    ReportData report = GoldenReport();
    report.kind = StallKind{100};
    report.outcome = StallOutcome{101};
    report.threads[1].role = ThreadRole{102};
    report.samples[1].end = StackEnd{103};
    report.samples[1].state = StallCause{204};
    String payload = EncodeReport(report).substr(Envelope::kHeaderSize);
    ByteWriter writer(payload);
    writer(1000, String("from the future"));
    return kReportEnvelope.Wrap(payload);
}

ReportData DecodeWithTail(std::string_view tail) {
    return Decode(
        kReportEnvelope.Wrap(EncodeReport(GoldenReport()).substr(Envelope::kHeaderSize).append(tail)));
}

}  // namespace

TEST_CASE("write the golden files of the current versions", "[.]") {
    testing::WriteFile(TEST_DATA_DIR "/report-v" + std::to_string(kReportEnvelope.version) + ".spr",
                       EncodeReport(GoldenReport()));
    testing::WriteFile(TEST_DATA_DIR "/snapshot-v" + std::to_string(kSnapshotEnvelope.version) + ".sps",
                       EncodeSnapshot(GoldenSnapshot()));
    testing::WriteFile(TEST_DATA_DIR "/report-v2-sections-13-17.spr",
                       EncodeReport(GoldenReportWithLaterSections()));
    testing::WriteFile(TEST_DATA_DIR "/report-newer.spr", NewerBlob());
}

TEST_CASE("a report of version 1 opens whole") {
    CHECK(Decode(testing::ReadFile(TEST_DATA_DIR "/report-v1.spr")) == GoldenReport());
}

TEST_CASE("a report of version 2 opens whole, and is written the same today") {
    for (const auto& [path, report] :
         {std::pair(TEST_DATA_DIR "/report-v2.spr", GoldenReport()),
          {TEST_DATA_DIR "/report-v2-sections-13-17.spr", GoldenReportWithLaterSections()}}) {
        const std::string golden = testing::ReadFile(path);
        CHECK(Decode(golden) == report);
        CHECK(std::string(EncodeReport(report)) == golden);
    }
}

TEST_CASE("a newer report opens with values that claim least, and says what was skipped") {
    ReportData expected = GoldenReport();
    expected.kind = StallKind::kJank;
    expected.outcome = StallOutcome::kOngoing;
    expected.threads[1].role = ThreadRole::kBystander;
    expected.samples[1].end = StackEnd::kGuessed;
    expected.samples[1].state = StallCause::kOther;
    expected.notes = {"A note.", kUnknownSectionsNote, kUnknownValuesNote};
    ReportData report = Decode(testing::ReadFile(TEST_DATA_DIR "/report-newer.spr"));
    report.newerPayload.clear();
    CHECK(report == expected);
    CHECK(DecodeWithTail("\x7f\x01x").notes == Vector<String>{"A note.", kUnknownSectionsNote});
}

TEST_CASE("a newer report is written as it was read, unless it was changed") {
    const std::string blob = testing::ReadFile(TEST_DATA_DIR "/report-newer.spr");
    ReportData report = Decode(blob);
    CHECK(std::string(EncodeReport(report)) == blob);
    report.host = "another";
    const ReportData changed = Decode(EncodeReport(report));
    CHECK(changed.host == "another");
    CHECK(changed.notes == report.notes);
}

TEST_CASE("version 1 has no unknown enumerators") {
    Envelope first = kReportEnvelope;
    first.version = 1;
    std::string payload = testing::ReadFile(TEST_DATA_DIR "/report-v1.spr").substr(Envelope::kHeaderSize);
    constexpr size_t kKindAt = 10;
    REQUIRE(payload[kKindAt] == static_cast<char>(StallKind::kHang));
    payload[kKindAt] = 100;
    CHECK_THROWS_WITH(Decode(first.Wrap(payload)), Has("out of range"));
}

TEST_CASE("sections that repeat, go backwards or are cut short are refused") {
    CHECK_THROWS_WITH(DecodeWithTail("\x7f\x01x\x7f\x01x"), Has("out of order"));
    CHECK_THROWS_WITH(DecodeWithTail("\x01\x01x"), Has("out of order"));
    CHECK_THROWS_WITH(DecodeWithTail("\x7f\x02x"), Has("larger than the data"));
    CHECK_THROWS_WITH(Decode(kReportEnvelope.Wrap("\x07\x03\x01\x29x")), Has("after the last field"));
    CHECK_THROWS_WITH(Decode(kReportEnvelope.Wrap("")), Has("no thread"));
}

TEST_CASE("a reader skips the sections between those that it knows") {
    SectionReader reader("\x01\x01\x05\x02\x02xy\x04\x01\x06");
    int first = 0;
    int missing = -1;
    int last = 0;
    reader.Read(1, first);
    CHECK_FALSE(reader.MetUnknownSection());
    reader.Read(3, missing);
    reader.Read(4, last);
    CHECK(std::vector{first, missing, last} == std::vector{5, -1, 6});
    CHECK(reader.MetUnknownSection());
}

TEST_CASE("a column adds a field to the rows of a table, and is empty while no row uses it") {
    const auto encode = [](const Vector<Sample>& samples) {
        String bytes;
        ByteWriter writer(bytes);
        writer(Column{samples, &Sample::state});
        return bytes;
    };
    const auto decode = [](const String& bytes, size_t rows) {
        Vector<Sample> samples(rows);
        ByteReader reader(bytes);
        reader(Column{samples, &Sample::state});
        return samples;
    };
    Vector<Sample> samples(3);
    CHECK(encode(samples) == encode({}));
    CHECK(decode(encode(samples), 3) == samples);
    samples[1].state = StallCause::kIo;
    CHECK(decode(encode(samples), 3) == samples);
    CHECK_THROWS_WITH(decode(encode(samples), 2), Has("not as long as its table"));
}

TEST_CASE("a snapshot of version 1 opens whole, and is written the same today") {
    const std::string golden = testing::ReadFile(TEST_DATA_DIR "/snapshot-v1.sps");
    std::istringstream in(golden);
    CHECK(std::string(EncodeSnapshot(DecodeSnapshot(in))) == golden);
    CHECK(std::string(EncodeSnapshot(GoldenSnapshot())) == golden);
    CHECK_THROWS_WITH(Decode(golden), Has("not a stackprinter report"));
}

TEST_CASE("blobs can follow one another in a stream") {
    std::istringstream in(std::string(EncodeReport(GoldenReport()) + EncodeReport(GoldenReport())));
    CHECK(DecodeReport(in) == DecodeReport(in));
    CHECK_THROWS_WITH(DecodeReport(in), Has("empty"));
}

TEST_CASE("every cut and every flipped byte is refused") {
    const String blob = EncodeReport(GoldenReport());
    for (size_t at = 1; at < blob.size(); ++at) {
        CHECK_THROWS_WITH(Decode(blob.substr(0, at)), Has("truncated"));
        String flipped = blob;
        flipped[at] ^= 0x10;
        CHECK_THROWS_AS(Decode(flipped), FormatError);
    }
}

TEST_CASE("a later version and a huge length are named") {
    Envelope later = kReportEnvelope;
    later.version = 3;
    CHECK_THROWS_WITH(Decode(later.Wrap("")), Has("format version 3"));
    CHECK_THROWS_WITH(Decode(EncodeReport(GoldenReport()).replace(12, 4, "\xff\xff\xff\x7f")),
                      Has("the limit is"));
}

TEST_CASE("a huge number anywhere in a payload, under a right checksum, is valid or refused") {
    const String payload = EncodeReport(GoldenReport()).substr(Envelope::kHeaderSize);
    size_t refused = 0;
    for (size_t at = 0; at < payload.size(); ++at) {
        try {
            TimeByCause(
                Decode(kReportEnvelope.Wrap(String(payload).replace(at, 1, "\xff\xff\xff\xff\xff\x7f"))));
        } catch (const FormatError&) {
            ++refused;
        }
    }
    CHECK(refused > payload.size() / 2);
}

TEST_CASE("indices that point nowhere are refused") {
    using Change = void (*)(ReportData&);
    ReportData report = GoldenReport();
    GENERATE(
        as<Change>(), +[](ReportData& data) { data.nodes[0].parent = StackId{1}; },
        +[](ReportData& data) { data.nodes[0].frame = 3; },
        +[](ReportData& data) { data.frames[0].module = 2; },
        +[](ReportData& data) { data.samples[0].stack = StackId{4}; },
        +[](ReportData& data) { data.samples[0].tid = 43; },
        +[](ReportData& data) { data.samples[0].wait = 1; }, +[](ReportData& data) { data.threads.clear(); })
    (report);
    CHECK_THROWS_AS(Decode(EncodeReport(report)), FormatError);
}
