#pragma once

#include <string>

#include "export/frame_table.h"

namespace stackprinter::detail {

/// One of the table's entries as a frame of a folded stack. A script's is such as "get (app/views.py:12)".
std::string FoldedName(const FrameTable& frames, uint32_t entry);

}  // namespace stackprinter::detail
