// What must hold for any reports: the formats agree, and a trace's slices nest.
#include <cmath>
#include <random>

#include "read_back.h"

using namespace testing;

namespace {

struct ExpectedTotals {
    uint64_t us = 0;
    uint64_t samples = 0;
};

/// Odd weights, recursion, every end and state, merged samples, pauses, sessions and context threads.
SampleReport RandomReport(std::mt19937& random, ExpectedTotals& expected) {
    const SampleReport::Names names{"main", "A()", "B(int)", "inline:C()", "libc:read", kHostileName, "D 7"};
    SampleReport report(random(), random() % 2);
    spd::ReportData& data = report.data;
    const bool session = random() % 4 == 0;
    report.stripped = random() % 4 == 0;
    data.start += std::chrono::milliseconds(random() % 100);
    data.host = random() % 2 == 0 ? "one" : "two";
    data.threads.push_back({42, "other", session ? spd::ThreadRole::kSubject : spd::ThreadRole::kBusy});
    for (auto left = random() % 30; left > 0; --left) {
        SampleReport::Names stack(random() % 5, "main");
        for (size_t depth = 1; depth < stack.size(); ++depth) {
            stack[depth] = names[random() % names.size()];
        }
        const int32_t tid = random() % 3 == 0 ? 42 : SampleReport::kTid;
        spd::Sample& sample = report.Add(stack, static_cast<double>(random() % 10'000'000) / 1e6,
                                         static_cast<sp::StallCause>(random() % spd::kCauseCount), tid);
        sample.end = static_cast<sp::StackEnd>(random() % 5);
        sample.count *= 1 + random() % 3;
        sample.time += std::chrono::milliseconds(random() % 8 == 0 ? 500 : 0);
        expected.samples += tid == SampleReport::kTid || session ? sample.count : 0;
    }
    expected.us += (session ? 2 : 1) * ((data.duration.count() + 500) / 1000);
    return report;
}

std::vector<SampleReport> RandomReports(unsigned seed, ExpectedTotals& expected) {
    std::mt19937 random(seed);
    std::vector<SampleReport> reports;
    while (reports.size() < seed % 6) {
        reports.push_back(RandomReport(random, expected));
    }
    return reports;
}

}  // namespace

TEST_CASE("every export has the same time and samples") {
    const unsigned seed = GENERATE(range(0U, 18U));
    CAPTURE(seed);
    ExpectedTotals expected;
    const std::vector<SampleReport> reports = RandomReports(seed, expected);
    const auto hide = [seed](const spd::NamedFunction& function) {
        return function.label.size() % 7 < seed % 8;
    };
    std::map<std::string, uint64_t> us;
    std::map<std::string, uint64_t> samples;

    std::istringstream folded(Export("folded", reports, hide));
    for (std::string line; std::getline(folded, line);) {
        us["folded"] += std::stoull(line.substr(line.rfind(' ')));
    }
    const auto [pprofSamples, pprofNanos] = SumPprof(Export("pprof", reports, hide));
    CHECK(pprofNanos == expected.us * 1000);
    samples["pprof"] = pprofSamples;
    const Json speedscope = Json::parse(Export("speedscope", reports, hide));
    for (const Json& profile : speedscope.at("profiles")) {
        us["speedscope ends"] += profile.at("endValue").get<uint64_t>();
        for (const uint64_t weight : profile.at("weights")) {
            us["speedscope weights"] += weight;
        }
    }
    const Json trace = Json::parse(Export("trace", reports, hide));
    for (const Json& event : trace.at("traceEvents")) {
        const std::string category = event.value("cat", "");
        us["trace stalls"] += category == "stall" ? event.at("dur").get<uint64_t>() : 0;
        us["trace states"] += category == "state" ? event.at("dur").get<uint64_t>() : 0;
    }
    const Json page = ReadPageData(Export("html", reports, hide));
    for (const Json& stall : page.at("stalls")) {
        for (const Json& thread : stall.at("threads")) {
            for (const Json& span : thread.at("spans")) {
                us["html"] += thread.at("role") == "watched" ? span[0].get<uint64_t>() : 0;
            }
        }
    }
    for (const Json& row : ReadJsonLines(Gunzip(Export("clickhouse", reports, hide)))) {
        for (const uint64_t time : row.value("stack_us", Json::object())) {
            us["clickhouse"] += time;
        }
    }
    for (const CsvRow& row : ReadCsv(Export("csv", reports, hide))) {
        us["csv"] += std::llround(std::stod(row.at("total_ms")) * 1000);
        for (const std::string state : {"running", "lock", "io", "sleep", "starved", "other"}) {
            us["csv states"] += std::llround(std::stod(row.at(state + "_ms")) * 1000);
        }
        samples["csv"] += std::stoull(row.at("samples"));
    }
    for (const auto& [tid, frames] : ReadFrameMap(Export("framemap", reports, hide))) {
        for (const sp::SampledFrame& frame : frames) {
            samples["framemap"] += frame.level == 0 ? frame.count : 0;
        }
    }

    for (const char* sum : {"folded", "speedscope ends", "speedscope weights", "trace stalls", "trace states",
                            "html", "clickhouse", "csv", "csv states"}) {
        CAPTURE(sum);
        CHECK(us[sum] == expected.us);
    }
    for (const char* sum : {"pprof", "csv", "framemap"}) {
        CAPTURE(sum);
        CHECK(samples[sum] == expected.samples);
    }
}

TEST_CASE("a trace's slices nest, even when stalls overlap on one thread or hosts share ids") {
    const unsigned seed = GENERATE(5U, 11U, 17U, 23U);
    CAPTURE(seed);
    ExpectedTotals unused;
    const Json trace = Json::parse(Export("trace", RandomReports(seed, unused)));
    std::map<int64_t, std::vector<Json>> lanes;
    for (const Json& event : trace.at("traceEvents")) {
        if (event.at("ph") == "X") {
            lanes[event.at("tid")].push_back(event);
        }
    }
    REQUIRE(lanes.size() > 2);
    for (auto& [tid, events] : lanes) {
        std::stable_sort(events.begin(), events.end(),
                         [](const Json& a, const Json& b) { return a.at("ts") < b.at("ts"); });
        std::vector<uint64_t> ends;
        for (const Json& event : events) {
            const uint64_t start = event.at("ts");
            const uint64_t end = start + event.at("dur").get<uint64_t>();
            std::erase_if(ends, [start](uint64_t open) { return open <= start; });
            REQUIRE(ends.empty() == event.at("args").contains("Report"));
            REQUIRE((ends.empty() || end <= ends.back()));
            REQUIRE(event.at("pid") == events.front().at("pid"));
            ends.push_back(end);
        }
    }
}
