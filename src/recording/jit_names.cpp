#include "recording/jit_names.h"

#include <unistd.h>

#include "core/text.h"
#include "os/file.h"
#include "os/proc_text.h"

namespace stackprinter::detail {
namespace {

constexpr size_t kMaxJitMapBytes = size_t{256} << 20;  // Millions of functions; a second to read.
constexpr size_t kMaxJitName = 1024;
constexpr size_t kMaxJitFrames = 4096;  // Bounds the names in one report to 4 MiB.

}  // namespace

void AddJitNames(ReportData& report) {
    Map<uint64_t, Frame*> unnamed;
    for (Frame& frame : report.frames) {
        if (!frame.module && unnamed.size() < kMaxJitFrames) {
            unnamed[frame.address] = &frame;
        }
    }
    const File map =
        unnamed.empty() ? File() : File::OpenRegular(Format("/tmp/perf-{}.map", report.pid).c_str());
    const std::optional<struct stat> status = map ? map.Status() : std::nullopt;
    if (!status || (status->st_uid != geteuid() && status->st_uid != 0)) {
        return;
    }
    if (static_cast<size_t>(status->st_size) > kMaxJitMapBytes) {
        // Reading only its start would give the names of code that has since been replaced.
        report.notes.emplace_back("JIT code is not named: its perf map is larger than 256 MiB.");
        return;
    }
    map.ForEachLine(kMaxJitMapBytes, [&](std::string_view row) {
        if (const std::optional<JitSymbol> symbol = ParseJitSymbol(row)) {
            for (auto at = unnamed.lower_bound(symbol->start);
                 at != unnamed.end() && at->first - symbol->start < symbol->size; ++at) {
                at->second->functionStart = symbol->start;
                at->second->jitName = symbol->name.substr(0, kMaxJitName);
            }
        }
        return true;
    });
}

}  // namespace stackprinter::detail
