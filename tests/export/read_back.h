// Just enough of a reader for each format. tests/export_readers runs the real ones.
#pragma once

#include <zlib.h>

#include <map>
#include <nlohmann/json.hpp>
#include <protozero/pbf_reader.hpp>

#include "serialize/frame_map.h"
#include "support/catch.h"
#include "support/export_samples.h"
#include "support/scratch.h"

namespace testing {

using Json = nlohmann::json;
using CsvRow = std::map<std::string, std::string>;

inline std::vector<CsvRow> ReadCsv(const std::string& text) {
    std::vector<std::vector<std::string>> lines{{""}};
    bool quoted = false;
    for (size_t at = 0; at < text.size(); ++at) {
        if (text[at] == '"' && !(quoted && text[at + 1] == '"')) {
            quoted = !quoted;
        } else if (!quoted && text[at] == ',') {
            lines.back().emplace_back();
        } else if (!quoted && text.compare(at, 2, "\r\n") == 0) {
            lines.push_back({""});
            ++at;
        } else {
            lines.back().back() += text[text[at] == '"' ? ++at : at];
        }
    }
    std::vector<CsvRow> rows;
    for (size_t line = 1; line + 1 < lines.size(); ++line) {
        REQUIRE(lines[line].size() == lines[0].size());
        rows.emplace_back();
        for (size_t column = 0; column < lines[0].size(); ++column) {
            rows.back()[lines[0][column]] = lines[line][column];
        }
    }
    return rows;
}

inline std::vector<Json> ReadJsonLines(const std::string& text) {
    std::vector<Json> lines;
    std::istringstream in(text);
    for (std::string line; std::getline(in, line);) {
        lines.push_back(Json::parse(line));
    }
    return lines;
}

/// The data of an HTML report, up to where a browser would end its element.
inline Json ReadPageData(const std::string& page) {
    const std::string opening = R"(type="application/json">)";
    const size_t start = page.find(opening) + opening.size();
    return Json::parse(page.substr(start, page.find("</script", start) - start));
}

inline spd::FrameMap ReadFrameMap(const std::string& text) {
    std::istringstream in(text);
    return spd::ReadFrameMap(in);
}

inline std::string Gunzip(const std::string& bytes) {
    const ScratchDir folder;
    WriteFile(folder / "packed", bytes);
    gzFile file = gzopen((folder / "packed").c_str(), "rb");
    std::string text;
    std::array<char, 4096> buffer{};
    for (int size = 0; (size = gzread(file, buffer.data(), buffer.size())) > 0;) {
        text.append(buffer.data(), size);
    }
    REQUIRE(gzdirect(file) == 0);
    REQUIRE(gzclose(file) == Z_OK);
    return text;
}

/// A pprof profile's samples and nanoseconds.
inline std::pair<uint64_t, uint64_t> SumPprof(const std::string& bytes) {
    constexpr uint32_t kSampleField = 2;
    constexpr uint32_t kValueField = 2;
    const std::string encoded = Gunzip(bytes);
    std::pair<uint64_t, uint64_t> sums;
    for (protozero::pbf_reader profile(encoded); profile.next(kSampleField);) {
        for (protozero::pbf_reader sample = profile.get_message(); sample.next(kValueField);) {
            auto value = sample.get_packed_uint64().begin();
            sums.first += *value;
            sums.second += *++value;
        }
    }
    return sums;
}

}  // namespace testing
