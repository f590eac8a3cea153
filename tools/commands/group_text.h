// How summary and diff show a group.
#pragma once

#include <string>

#include "grouping/groups.h"
#include "print/json_writer.h"
#include "print/page.h"

namespace stackprinter::detail {

/// Ends the current line with the culprit and its place. Then adds its path, fingerprint and example.
void WriteGroupText(Page& page, const Group& group);

/// Adds the keys that say what the group is, to an open object.
void WriteGroupJson(JsonWriter& json, const Group& group);

/// Adds the keys that count and time it.
void WriteGroupFigures(JsonWriter& json, const Group& group);

/// Such as "main > OnClick > Parse", with at most the innermost `limit` functions.
std::string CulpritPathText(const Stall& stall, size_t limit);

}  // namespace stackprinter::detail
