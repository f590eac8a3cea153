#include "launch/obstacle.h"

#include <elf.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <sstream>

#include "os/file.h"

namespace stackprinter::preload {
namespace {

std::string FindOnPath(const std::string& command) {
    if (command.find('/') != std::string::npos) {
        return command;
    }
    const char* variable = getenv("PATH");
    std::istringstream folders(variable != nullptr ? variable : "/bin:/usr/bin");
    for (std::string folder; std::getline(folders, folder, ':');) {
        const std::filesystem::path path = std::filesystem::path(folder) / command;
        if (access(path.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(path)) {
            return path;
        }
    }
    return "";
}

bool NamesLoader(const detail::File& file, const Elf64_Ehdr& header) {
    for (uint64_t i = 0; i < header.e_phnum; ++i) {
        Elf64_Phdr segment{};
        file.ReadAt(header.e_phoff + i * header.e_phentsize, &segment, sizeof segment);
        if (segment.p_type == PT_INTERP) {
            return true;
        }
    }
    return false;
}

bool GainsPrivileges(const detail::File& file) {
    const auto status = file.Status();
    return status && (((status->st_mode & S_ISUID) != 0 && status->st_uid != getuid()) ||
                      ((status->st_mode & S_ISGID) != 0 && status->st_gid != getgid()) ||
                      (getuid() != 0 && fgetxattr(file.Descriptor(), "security.capability", nullptr, 0) > 0));
}

}  // namespace

const char* FindObstacle(const std::string& command) {
    const auto file = detail::File::OpenRegular(FindOnPath(command).c_str());
    Elf64_Ehdr header{};
    if (file.ReadAt(0, &header, sizeof header) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) {
        return nullptr;
    }
    if (header.e_ident[EI_CLASS] != ELFCLASS64) {
        return "is a 32-bit program";
    }
    if (!NamesLoader(file, header)) {
        return "is statically linked";
    }
    return GainsPrivileges(file) ? "gains privileges when it starts" : nullptr;
}

}  // namespace stackprinter::preload
