#include "serialize/sections.h"

#include <cassert>

namespace stackprinter::detail {

String JoinSections(const Vector<Section>& sections, const Vector<Section>& blank) {
    assert(sections.size() == blank.size());
    String payload;
    ByteWriter writer(payload);
    for (size_t index = 0; index < sections.size(); ++index) {
        const Section& section = sections[index];
        assert(index == 0 || sections[index - 1].tag < section.tag);
        if (section.bytes != blank[index].bytes) {
            writer(section.tag, section.bytes);
        }
    }
    return payload;
}

SectionReader::SectionReader(std::string_view payload) : sections_(payload), fields_(payload) {
    Advance();
}

void SectionReader::SkipTheRest() {
    while (nextTag_) {
        Skip();
    }
}

bool SectionReader::Open(uint64_t tag) {
    while (nextTag_ && *nextTag_ < tag) {
        Skip();
    }
    if (nextTag_ != tag) {
        return false;
    }
    fields_.ContinueWith(nextBytes_);
    Advance();
    return true;
}

void SectionReader::Skip() {
    metUnknownSection_ = true;
    Advance();
}

void SectionReader::Advance() {
    if (sections_.AtEnd()) {
        nextTag_.reset();
        return;
    }
    const uint64_t tag = sections_.Number(std::numeric_limits<uint64_t>::max());
    RequireValid(tag > nextTag_.value_or(0), "its sections are out of order");
    nextTag_ = tag;
    nextBytes_ = sections_.Text();
}

}  // namespace stackprinter::detail
