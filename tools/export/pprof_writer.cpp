#include "export/pprof_writer.h"

#include <array>
#include <protozero/pbf_builder.hpp>

#include "print/inert_text.h"

namespace stackprinter::detail {
namespace {

// Field numbers, from profile.proto.
enum class ProfileField : protozero::pbf_tag_type {
    kSampleType = 1,
    kSample = 2,
    kMapping = 3,
    kLocation = 4,
    kFunction = 5,
    kStringTable = 6,
    kTimeNanos = 9,
    kDefaultSampleType = 14,
};
enum class ValueTypeField : protozero::pbf_tag_type { kType = 1, kUnit = 2 };
enum class SampleField : protozero::pbf_tag_type { kLocationId = 1, kValue = 2, kLabel = 3 };
enum class LabelField : protozero::pbf_tag_type { kKey = 1, kString = 2 };
enum class MappingField : protozero::pbf_tag_type {
    kId = 1,
    kMemoryStart = 2,
    kMemoryLimit = 3,
    kFileName = 5,
    kBuildId = 6,
    kHasFunctions = 7,
};
enum class LocationField : protozero::pbf_tag_type { kId = 1, kMappingId = 2, kAddress = 3, kLine = 4 };
enum class LineField : protozero::pbf_tag_type { kFunctionId = 1, kLine = 2 };
enum class FunctionField : protozero::pbf_tag_type { kId = 1, kName = 2, kFileName = 4 };

using ProfileBuilder = protozero::pbf_builder<ProfileField>;

/// A call of deflate for each sample would cost more than the compression itself.
constexpr size_t kBatchBytes = size_t{64} << 10U;
constexpr std::string_view kWallSampleType = "wall";

}  // namespace

PprofWriter::Labels PprofWriter::Label(uint64_t key, uint64_t value) {
    Labels encoded;
    {
        protozero::pbf_builder<SampleField> sample(encoded);
        protozero::pbf_builder<LabelField> label(sample, SampleField::kLabel);
        label.add_uint64(LabelField::kKey, key);
        label.add_uint64(LabelField::kString, value);
    }
    return encoded;
}

PprofWriter::PprofWriter(std::ostream& out) : gzip_(out) {
    AddString("");  // The format reserves index 0 for it.
    AddSampleType("samples", "count");
    AddSampleType(kWallSampleType, "nanoseconds");
}

uint64_t PprofWriter::AddString(std::string_view text) {
    const auto [number, added] = strings_.Add(text);
    if (added) {
        stringIndices_.push_back(AddUniqueString(text));
    }
    return stringIndices_[number];
}

uint64_t PprofWriter::AddUniqueString(std::string_view text) {
    ProfileBuilder(pending_).add_string(ProfileField::kStringTable, Printable(text));
    return stringCount_++;
}

void PprofWriter::AddSampleType(std::string_view type, std::string_view unit) {
    const uint64_t typeIndex = AddString(type);
    const uint64_t unitIndex = AddString(unit);
    ProfileBuilder profile(pending_);
    protozero::pbf_builder<ValueTypeField> message(profile, ProfileField::kSampleType);
    message.add_uint64(ValueTypeField::kType, typeIndex);
    message.add_uint64(ValueTypeField::kUnit, unitIndex);
}

uint64_t PprofWriter::AddMapping(const Module& module) {
    // In the module's own addresses, so that every run of one build shares a mapping despite ASLR.
    const uint64_t start = module.start - module.bias;
    const uint64_t limit = module.end - module.bias;
    const uint64_t path = AddString(module.path);
    const uint64_t buildId = AddString(module.buildId);
    const auto [index, added] = mappings_.Add({path, buildId, start, limit});
    if (added) {
        ProfileBuilder profile(pending_);
        protozero::pbf_builder<MappingField> message(profile, ProfileField::kMapping);
        message.add_uint64(MappingField::kId, index + 1);
        message.add_uint64(MappingField::kMemoryStart, start);
        message.add_uint64(MappingField::kMemoryLimit, limit);
        message.add_uint64(MappingField::kFileName, path);
        message.add_uint64(MappingField::kBuildId, buildId);
        // Otherwise pprof takes names from whatever file is now at that path.
        message.add_bool(MappingField::kHasFunctions, true);
    }
    return index + 1;
}

uint64_t PprofWriter::AddFunction(const TimelineFrame& frame) {
    const uint64_t name = AddString(frame.name);
    const uint64_t file = AddString(frame.file);
    const auto [index, added] = functions_.Add({name, file});
    if (added) {
        ProfileBuilder profile(pending_);
        protozero::pbf_builder<FunctionField> message(profile, ProfileField::kFunction);
        message.add_uint64(FunctionField::kId, index + 1);
        message.add_uint64(FunctionField::kName, name);
        message.add_uint64(FunctionField::kFileName, file);
    }
    return index + 1;
}

uint64_t PprofWriter::AddLocation(uint64_t mapping, std::span<const TimelineFrame* const> frames) {
    const TimelineFrame& first = *frames.front();
    const uint64_t address = first.origin != nullptr && !first.IsScript() ? first.origin->address : 0;
    locationKey_ = {mapping, address};
    for (const TimelineFrame* frame : frames) {
        locationKey_.push_back(AddFunction(*frame));
        locationKey_.push_back(frame->line);
    }
    const auto [index, added] = locations_.Add(locationKey_);
    if (added) {
        ProfileBuilder profile(pending_);
        protozero::pbf_builder<LocationField> message(profile, ProfileField::kLocation);
        message.add_uint64(LocationField::kId, index + 1);
        message.add_uint64(LocationField::kMappingId, mapping);
        message.add_uint64(LocationField::kAddress, address);
        for (size_t at = 2; at < locationKey_.size(); at += 2) {
            protozero::pbf_builder<LineField> line(message, LocationField::kLine);
            line.add_uint64(LineField::kFunctionId, locationKey_[at]);
            line.add_uint64(LineField::kLine, locationKey_[at + 1]);
        }
    }
    return index + 1;
}

void PprofWriter::AddSample(const std::vector<uint64_t>& locations, uint64_t count, uint64_t us,
                            const Labels& labels) {
    {
        ProfileBuilder profile(pending_);
        protozero::pbf_builder<SampleField> message(profile, ProfileField::kSample);
        message.add_packed_uint64(SampleField::kLocationId, locations.begin(), locations.end());
        const std::array<uint64_t, 2> values{count, us * 1000};
        message.add_packed_uint64(SampleField::kValue, values.begin(), values.end());
        pending_ += labels;
    }
    if (pending_.size() >= kBatchBytes) {
        Flush();
    }
}

void PprofWriter::Finish(Nanos earliestStart) {
    const uint64_t wall = AddString(kWallSampleType);
    ProfileBuilder profile(pending_);
    profile.add_int64(ProfileField::kTimeNanos, earliestStart.count());
    profile.add_uint64(ProfileField::kDefaultSampleType, wall);
    Flush();
    gzip_.Finish();
}

void PprofWriter::Flush() {
    gzip_.Write(pending_);
    pending_.clear();
}

}  // namespace stackprinter::detail
