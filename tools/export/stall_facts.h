// What a person would want to know about one stall, as headings and values. All are Printable.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "export/timeline.h"

namespace stackprinter::detail {

using Facts = std::vector<std::pair<std::string, std::string>>;

/// In the order to read them. A heading may come several times.
Facts StallFacts(const Timeline& timeline);

/// The same, with the values of one heading joined.
std::map<std::string, std::string> FactsByHeading(const Timeline& timeline);

}  // namespace stackprinter::detail
