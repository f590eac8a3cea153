#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <iostream>
#include <random>

#include "commands/commands.h"
#include "commands/report_commands.h"
#include "core/text.h"
#include "export/exporter.h"
#include "os/file.h"

namespace stackprinter::detail {
namespace {

/// A file that replaces its target only once it is whole. Pipes and devices are written in place.
class OutputFile {
public:
    explicit OutputFile(std::string path) : name_(std::move(path)) {
        namespace fs = std::filesystem;
        std::error_code ignored;
        const fs::file_status status = fs::status(name_, ignored);
        // Renaming over what /dev/stdout points to would take the file from under the shell's descriptor.
        if (name_.starts_with("/dev/std") || name_.starts_with("/dev/fd/") ||
            (fs::exists(status) && !fs::is_regular_file(status))) {
            out_.open(name_, std::ios::binary | std::ios::app);
        } else {
            target_ = fs::weakly_canonical(name_);
            const std::string draft =
                target_.parent_path() / fmt::format(".stackprinter-{:08x}.tmp", std::random_device()());
            const fs::perms mode =
                fs::exists(status) ? status.permissions() | fs::perms::owner_write : fs::perms(0666);
            Check(static_cast<bool>(
                File::Open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL, static_cast<mode_t>(mode))));
            draft_ = draft;
            out_.open(draft_, std::ios::binary);
        }
        Check(out_.is_open());
    }
    OutputFile(const OutputFile&) = delete;
    OutputFile& operator=(const OutputFile&) = delete;
    ~OutputFile() {
        if (!draft_.empty()) {
            unlink(draft_.c_str());
        }
    }

    std::ostream& Stream() { return out_; }

    void Commit() {
        out_.close();
        Check(out_ && (draft_.empty() || rename(draft_.c_str(), target_.c_str()) == 0));
        draft_.clear();
    }

private:
    void Check(bool worked) const {
        if (!worked) {
            throw std::runtime_error(fmt::format("cannot write {}: {}", name_, ErrorText(errno)));
        }
    }

    std::string name_;
    std::filesystem::path target_;
    std::string draft_;
    std::ofstream out_;
};

}  // namespace

int RunExport(const ReportOptions& options, Console& console) {
    for (const std::string& input : options.inputs) {
        if (std::error_code ignored; options.output.ends_with(".spr") ||
                                     (std::filesystem::is_regular_file(input, ignored) &&
                                      std::filesystem::equivalent(input, options.output, ignored))) {
            console.Note(
                fmt::format("-o {} names a report or an input, which would be lost", options.output));
            return kExitBadUsage;
        }
    }
    ReportSource source(options.source, console);
    source.Load(options.inputs);
    if (source.Loaded() == 0 && console.SawBadInput()) {
        console.Note("no report could be read, so nothing was written");
        return source.Finish();
    }
    if (source.Loaded() == 0) {
        console.Note("no report to export");
    }

    std::optional<OutputFile> file;
    const auto exporter = MakeExporter(
        options.format, options.output == "-" ? std::cout : file.emplace(options.output).Stream());
    console.StartProgress("exporting", source.Loaded());
    source.VisitOldestFirst(
        [&](const NamedReport& report, const std::string& name) { exporter->Add(report, name); });
    exporter->Finish();
    console.EndProgress();
    if (file) {
        file->Commit();
    }
    return source.Finish();
}

}  // namespace stackprinter::detail
