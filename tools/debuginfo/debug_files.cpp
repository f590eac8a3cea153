#include "debuginfo/debug_files.h"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <boost/container/flat_set.hpp>
#include <cstring>
#include <filesystem>
#include <set>

#include "os/elf_image.h"

namespace stackprinter::detail {
namespace {

constexpr uint64_t kMaxLinkSectionBytes = 8192;  // A path and a checksum.
constexpr size_t kMaxRefusalsShown = 3;          // A folder of releases has one for every other release.

// A .gnu_debuglink or .gnu_debugaltlink section: a file's name, then what identifies it.
struct DebugLink {
    std::string name;
    std::string_view proof;
    std::string folder;  // Of the file that holds the link.
};

std::optional<DebugLink> ReadDebugLink(const DebugFile& file, std::string_view sectionName) {
    const ElfFile::Section* section = file.elf.Find(sectionName);
    const std::string_view content = section ? ElfFile::Content(*section, kMaxLinkSectionBytes) : "";
    const size_t end = content.find('\0');
    if (end == std::string_view::npos || content.size() - end <= sizeof(uint32_t)) {
        return std::nullopt;
    }
    std::error_code ignored;
    return DebugLink{std::string(content.substr(0, end)), content.substr(end + 1),
                     std::filesystem::canonical(file.path, ignored).parent_path()};
}

bool HasChecksum(const File& file, const DebugLink& link) {
    uint32_t wanted = 0;
    std::memcpy(&wanted, link.proof.end() - sizeof wanted, sizeof wanted);
    std::vector<Bytef> chunk(size_t{1} << 16);
    uLong crc = 0;
    long got = 0;
    for (uint64_t at = 0; (got = file.ReadAt(at, chunk.data(), chunk.size())) > 0;
         at += static_cast<size_t>(got)) {
        crc = crc32_z(crc, chunk.data(), static_cast<size_t>(got));
    }
    return crc == wanted;
}

class DebugFileSearch {
public:
    DebugFileSearch(const ModuleFinder& finder, Debuginfod* server) : finder_(finder), server_(server) {}

    DebugFiles Run(const Module& module) && {
        if (module.path == "[vdso]") {
            if (File copy = OpenModuleFile(module)) {
                Offer("[vdso]", std::move(copy));
            }
        }
        const ModuleFiles candidates = finder_.Find(module);
        for (const ModuleFile& candidate : candidates.matching) {
            if (!found_.dwarf || !sections_.contains(".symtab")) {
                Offer(candidate.path, candidate.Open());
            }
        }
        for (size_t i = 0; i < found_.files.size() && !found_.dwarf; ++i) {
            if (const auto link = ReadDebugLink(found_.files[i], ".gnu_debuglink")) {
                FollowDebugLink(*link, module);
            }
        }
        if (const auto fetched = found_.dwarf ? std::nullopt : Fetch(module)) {
            Offer(fetched->path, fetched->Open());
        }
        if (found_.dwarf) {
            FindPackage(found_.files[*found_.dwarf].path, std::string(module.path));
            FindSharedDwarf(found_.files[*found_.dwarf]);
        } else {
            std::ranges::for_each(candidates.refused, [&](const ModuleFile& file) { Refuse(file); });
        }
        if (refused_.size() > kMaxRefusalsShown) {
            found_.obstacles.push_back(fmt::format("refused {} more", refused_.size() - kMaxRefusalsShown));
        }
        return std::move(found_);
    }

private:
    void Offer(const std::string& path, File file) {
        ElfFile elf(std::move(file));
        if (elf.Sections().empty()) {
            found_.obstacles.push_back(fmt::format("{} is cut short or has no sections", path));
        }
        const size_t before = sections_.size();
        for (const char* name :
             {".symtab", ".dynsym", ".gnu_debugdata", ".gnu_debuglink", ".debug_info", ".zdebug_info"}) {
            if (elf.Find(name) != nullptr && sections_.insert(name).second &&
                std::string_view(name).ends_with("_info")) {
                found_.dwarf = found_.files.size();
            }
        }
        if (sections_.size() > before) {
            found_.files.push_back({path, std::move(elf)});
        }
    }

    void Refuse(const ModuleFile& file) {
        if (refused_.insert(file.path).second && refused_.size() <= kMaxRefusalsShown) {
            const std::string& id = file.identity.buildId;
            found_.obstacles.push_back(fmt::format("refused {}, which is of another build ({})", file.path,
                                                   id.empty() ? "no build id" : "build id " + id));
        }
    }

    // The places are gdb's, and the given folders.
    void FollowDebugLink(const DebugLink& link, const Module& module) {
        std::vector<ModuleFile> candidates = finder_.Named(link.name);
        for (const std::string& folder :
             {link.folder, link.folder + "/.debug", kSystemDebugDir + link.folder}) {
            if (auto file = ModuleFile::At(folder + "/" + link.name)) {
                candidates.push_back(std::move(*file));
            }
        }
        for (auto candidate = candidates.begin(); candidate != candidates.end() && !found_.dwarf;
             ++candidate) {
            File file = candidate->Open();
            if (module.buildId.empty() ? HasChecksum(file, link) : candidate->identity.Matches(module)) {
                Offer(candidate->path, std::move(file));
            } else {
                Refuse(*candidate);
            }
        }
    }

    std::optional<ModuleFile> Fetch(const Module& module) {
        if (server_ == nullptr) {
            return std::nullopt;
        }
        const Debuginfod::Result result = server_->Fetch(std::string(module.buildId));
        auto file = ModuleFile::At(result.path);
        if (!file) {
            found_.obstacles.push_back(result.path.empty() ? result.problem : "debuginfod sent no ELF file");
        } else if (!file->identity.Matches(module)) {
            Refuse(*std::exchange(file, std::nullopt));
        }
        return file;
    }

    // The ids of its units tell whether it is of this build, and libdw checks those.
    void FindPackage(const std::string& dwarf, const std::string& binary) {
        std::error_code ignored;
        for (const std::filesystem::path& owner :
             {std::filesystem::canonical(dwarf, ignored), std::filesystem::path(binary)}) {
            const std::vector<ModuleFile> named = finder_.Named(owner.filename().native() + ".dwp");
            if (ModuleFile::At(owner.native() + ".dwp")) {
                found_.package = owner.native() + ".dwp";
            } else if (!named.empty()) {
                found_.package = named.front().path;
            }
            if (!found_.package.empty()) {
                return;
            }
        }
    }

    // Left to itself, libdw opens whatever has the linked name, with no check of its build id. So
    // without the right file, the DWARF is not read at all.
    void FindSharedDwarf(const DebugFile& dwarf) {
        const auto link = ReadDebugLink(dwarf, ".gnu_debugaltlink");
        if (!link) {
            return;
        }
        const Module wanted{String((std::filesystem::path(link->folder) / link->name).native()),
                            BuildIdText(link->proof)};
        const ModuleFiles candidates = finder_.Find(wanted);
        if (const auto file = candidates.matching.empty() ? Fetch(wanted) : candidates.matching.front()) {
            found_.shared = DebugFile{file->path, ElfFile(file->Open())};
            return;
        }
        found_.dwarf.reset();
        found_.obstacles.push_back(fmt::format("{} needs the dwz file {} (build id {})", dwarf.path,
                                               link->name, std::string_view(wanted.buildId)));
        std::ranges::for_each(candidates.refused, [&](const ModuleFile& file) { Refuse(file); });
    }

    const ModuleFinder& finder_;
    Debuginfod* server_;
    DebugFiles found_;
    // Those of interest that the files found so far have.
    boost::container::flat_set<std::string_view> sections_;
    std::set<std::string> refused_;
};

}  // namespace

DebugFiles FindDebugFiles(const Module& module, const ModuleFinder& finder, Debuginfod* server) {
    return DebugFileSearch(finder, server).Run(module);
}

}  // namespace stackprinter::detail
