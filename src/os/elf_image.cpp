#include "os/elf_image.h"

#include <algorithm>
#include <cstring>

#include "core/text.h"
#include "os/safe_read.h"

namespace stackprinter::detail {
namespace {

// Real images have about a dozen program headers and under 1 KiB of notes.
constexpr size_t kMaxProgramHeaders = 512;
constexpr size_t kMaxNoteBytes = size_t{16} << 10;

}  // namespace

ElfImage::ElfImage(const File& file) : file_(&file) {
    ReadHeader();
}

ElfImage::ElfImage(uint64_t address) : address_(address) {
    ReadHeader();
}

void ElfImage::ReadHeader() {
    if (!Read(0, &header_, sizeof header_) || std::memcmp(header_.e_ident, ELFMAG, SELFMAG) != 0) {
        header_ = {};
    }
}

bool ElfImage::IsSupported() const {
    return header_.e_ident[EI_CLASS] == ELFCLASS64 && header_.e_ident[EI_DATA] == ELFDATA2LSB;
}

bool ElfImage::Is32Bit() const {
    return header_.e_ident[EI_CLASS] == ELFCLASS32;
}

bool ElfImage::Read(uint64_t position, void* buffer, size_t size) const {
    if (IsMapped()) {
        return SafeRead(address_ + position, buffer, size) == size;
    }
    return *file_ && file_->ReadAt(position, buffer, size) == static_cast<long>(size);
}

template <class Entry>
Vector<Entry> ElfImage::ReadTable(uint64_t position, size_t count) const {
    Vector<Entry> entries(IsSupported() ? count : 0);
    if (!entries.empty() && !Read(position, entries.data(), entries.size() * sizeof(Entry))) {
        entries.clear();
    }
    return entries;
}

Vector<Elf64_Phdr> ElfImage::ProgramHeaders() const {
    if (header_.e_phentsize != sizeof(Elf64_Phdr) || header_.e_phnum > kMaxProgramHeaders) {
        return {};
    }
    return ReadTable<Elf64_Phdr>(header_.e_phoff, header_.e_phnum);
}

Vector<Elf64_Shdr> ElfImage::SectionHeaders() const {
    return ReadTable<Elf64_Shdr>(header_.e_shoff, header_.e_shnum);
}

std::optional<BuildIdNote> ElfImage::FindBuildId(uint64_t position, uint64_t size, uint64_t alignment) const {
    String notes(std::min<uint64_t>(size, kMaxNoteBytes), '\0');
    if (!Read(position, notes.data(), notes.size())) {
        return std::nullopt;
    }
    const uint64_t padding = alignment == 8 ? 7 : 3;
    Elf64_Nhdr note{};
    for (uint64_t at = 0; at + sizeof note <= notes.size();) {
        std::memcpy(&note, notes.data() + at, sizeof note);
        const uint64_t content = (at + sizeof note + note.n_namesz + padding) & ~padding;
        if (content + note.n_descsz > notes.size()) {
            break;
        }
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 &&
            std::memcmp(notes.data() + at + sizeof note, "GNU", 4) == 0) {
            return BuildIdNote{BuildIdText(std::string_view(notes).substr(content, note.n_descsz)), content};
        }
        at = (content + note.n_descsz + padding) & ~padding;
    }
    return std::nullopt;
}

String BuildIdText(std::string_view bytes) {
    String text;
    for (const char byte : bytes) {
        text += Format("{:02x}", static_cast<uint8_t>(byte));
    }
    return text;
}

}  // namespace stackprinter::detail
