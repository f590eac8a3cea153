// Defines what the engine would otherwise take from libfmt.so, which needs libstdc++.so.
//
// Unoptimised, this file emits every function that formatting can reach, whichever those are in the
// installed version of fmt. The linker keeps the ones that are used.
#undef FMT_SHARED
#define FMT_HEADER_ONLY
#include <fmt/format.h>

namespace stackprinter::preload {

std::string ReachAllOfFmt(fmt::string_view format, fmt::format_args arguments) {
    return fmt::vformat(format, arguments);
}

}  // namespace stackprinter::preload
