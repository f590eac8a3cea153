#include "os/elf_identity.h"

#include "os/elf_image.h"
#include "os/elf_layout.h"

namespace stackprinter::detail {
namespace {

constexpr size_t kMaxBuildIdBytes = 64;  // Real ones have 8 to 32.

}  // namespace

bool IsBuildIdText(std::string_view text) {
    return text.size() > 2 && text.size() <= 2 * kMaxBuildIdBytes &&
           text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool ElfIdentity::Matches(const Module& module) const {
    return ElfLayout{.buildId = String(buildId), .unwindHash = unwindHash}.Matches(module);
}

std::optional<ElfIdentity> ReadElfIdentity(const File& file) {
    const ElfImage image(file);
    const auto status = image.IsSupported() ? file.Status() : std::nullopt;
    if (!status) {
        return std::nullopt;
    }
    ElfIdentity identity;
    if (const auto layout = ReadElfLayout(file)) {
        identity = {std::string(layout->buildId), layout->unwindHash, true};
        for (const Segment& segment : layout->segments) {
            identity.holdsCode &= segment.fileSize == 0 || segment.fileOffset + segment.fileSize <=
                                                               static_cast<uint64_t>(status->st_size);
        }
    }
    for (const Elf64_Shdr& section : image.SectionHeaders()) {
        if (section.sh_type == SHT_NOTE && identity.buildId.empty()) {
            if (const auto note =
                    image.FindBuildId(section.sh_offset, section.sh_size, section.sh_addralign)) {
                identity.buildId = note->text;
            }
        } else if (section.sh_type == SHT_NOBITS && (section.sh_flags & SHF_EXECINSTR) != 0) {
            identity.holdsCode = false;
        }
    }
    return identity;
}

}  // namespace stackprinter::detail
