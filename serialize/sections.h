// A payload made of tagged sections, of which a reader takes those that it knows.
#pragma once

#include "serialize/archive.h"

namespace stackprinter::detail {

struct Section {
    uint64_t tag;
    String bytes;
};

/// `blank` is the same sections with every field at its default. Those that equal it are left out, since a
/// reader starts from the defaults. Never calls malloc.
String JoinSections(const Vector<Section>& sections, const Vector<Section>& blank);

/// Every method throws FormatError.
class SectionReader {
public:
    explicit SectionReader(std::string_view payload);

    /// Leaves the fields alone if the section is not there. Ask for tags in ascending order.
    template <class... Fields>
    void Read(uint64_t tag, Fields&... fields) {
        if (Open(tag)) {
            fields_(fields...);
            fields_.ExpectEnd();
        }
    }
    void SkipTheRest();

    bool MetUnknownSection() const { return metUnknownSection_; }
    bool MetUnknownValue() const { return fields_.MetUnknownValue(); }

private:
    bool Open(uint64_t tag);
    void Skip();
    void Advance();

    ByteReader sections_;
    ByteReader fields_;
    std::optional<uint64_t> nextTag_;  // None at the end.
    std::string_view nextBytes_;
    bool metUnknownSection_ = false;
};

}  // namespace stackprinter::detail
