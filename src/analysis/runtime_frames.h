#pragma once

#include <string_view>

#include "analysis/named_report.h"

namespace stackprinter::detail {

/// The file name of the C or C++ library's header from which `symbol` was inlined; otherwise empty. With
/// little debug info an inlined function has no qualified name, and only this tells whose it is.
std::string_view RuntimeHeaderOf(const Symbol& symbol);

/// Sets `runtime` and `glue` from the function's name, its module, its source `file` and RuntimeHeaderOf it.
/// Sets `library` for what comes with Node or Java.
void MarkRuntime(NamedFunction& function, std::string_view file, std::string_view header);

}  // namespace stackprinter::detail
