#pragma once

#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "core/interner.h"
#include "export/gzip_writer.h"
#include "export/timeline.h"

namespace stackprinter::detail {

/// Encodes pprof's profile.proto, gzipped. Protobuf lets repeated fields interleave, so each table entry
/// is written when first used, and only the tables' keys stay in memory.
class PprofWriter {
public:
    /// Keys and values, as indices of strings.
    using Labels = std::vector<std::pair<uint64_t, uint64_t>>;

    explicit PprofWriter(std::ostream& out);

    /// The index of the text's Printable form.
    uint64_t AddString(std::string_view text);
    /// The id of a module's mapping. pprof takes the first one for the main program.
    uint64_t AddMapping(const Module& module);
    /// The id of one address: its inlined functions, innermost first, then the one that holds them.
    uint64_t AddLocation(std::span<const TimelineFrame* const> frames);
    /// `locations` go innermost first.
    void AddSample(const std::vector<uint64_t>& locations, uint64_t count, uint64_t us, const Labels& labels);
    void Finish(Nanos earliestStart);

private:
    /// Function ids and line numbers: one, unless calls were inlined.
    using Lines = boost::container::small_vector<std::pair<uint64_t, uint32_t>, 2>;

    uint64_t AddFunction(const TimelineFrame& frame);
    void AddSampleType(std::string_view type, std::string_view unit);
    void Flush();

    GzipWriter gzip_;
    std::string pending_;
    Interner<std::string> strings_;
    Interner<std::tuple<uint64_t, uint64_t, uint64_t, uint64_t>> mappings_;
    Interner<std::pair<uint64_t, uint64_t>> functions_;
    Interner<std::tuple<uint64_t, uint64_t, Lines>> locations_;
};

}  // namespace stackprinter::detail
