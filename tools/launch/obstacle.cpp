#include "launch/obstacle.h"

#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "os/elf_image.h"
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

bool NamesLoader(const detail::ElfImage& image) {
    return std::ranges::any_of(image.ProgramHeaders(),
                               [](const Elf64_Phdr& part) { return part.p_type == PT_INTERP; });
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
    const detail::ElfImage image(file);
    if (image.Is32Bit()) {
        return "is a 32-bit program";
    }
    if (!image.IsSupported()) {
        return nullptr;
    }
    if (!NamesLoader(image)) {
        return "is statically linked";
    }
    return GainsPrivileges(file) ? "gains privileges when it starts" : nullptr;
}

}  // namespace stackprinter::preload
