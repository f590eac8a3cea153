#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "analysis/named_report.h"

namespace stackprinter::detail {

/// The names that a JSON line came with, by module index and address.
using RecordedNames = std::map<std::pair<size_t, uint64_t>, std::vector<Symbol>>;

/// A report as it was read, not yet named.
struct LoadedReport {
    /// Where `symbolizer` knows less about an address than the writer of the line did, the line's names
    /// stay. The result points into this object.
    NamedReport Name(Symbolizer& symbolizer, const FunctionFilter& hide = {},
                     const OwnerFilter& own = {}) const;

    ReportData data;
    RecordedNames names;  ///< Empty for a blob.
    std::string source;   ///< The file, with the line number for a log.
};

}  // namespace stackprinter::detail
