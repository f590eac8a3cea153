#include "export/exporter.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <stdexcept>

#include "export/formats.h"
#include "print/inert_text.h"

namespace stackprinter::detail {
namespace {

struct ExportFormat {
    std::string_view name;
    std::unique_ptr<Exporter> (*make)(std::ostream&);
};

constexpr std::array<ExportFormat, 7> kExportFormats{{
    {"folded", MakeFoldedExporter},
    {"pprof", MakePprofExporter},
    {"speedscope", MakeSpeedscopeExporter},
    {"trace", MakeTraceExporter},
    {"html", MakeHtmlExporter},
    {"csv", MakeCsvExporter},
    {"framemap", MakeFrameMapExporter},
}};

}  // namespace

std::vector<std::string> ExportFormats() {
    std::vector<std::string> names;
    names.reserve(kExportFormats.size());
    for (const ExportFormat& format : kExportFormats) {
        names.emplace_back(format.name);
    }
    return names;
}

std::unique_ptr<Exporter> MakeExporter(std::string_view format, std::ostream& out) {
    for (const ExportFormat& known : kExportFormats) {
        if (known.name == format) {
            return known.make(out);
        }
    }
    throw std::invalid_argument(fmt::format("unknown export format '{}'; the formats are {}",
                                            Printable(format), fmt::join(ExportFormats(), ", ")));
}

}  // namespace stackprinter::detail
