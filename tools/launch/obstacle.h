#pragma once

#include <string>

namespace stackprinter::preload {

/// Why the loader will not preload our library into the program that execvp finds for `command`, as the
/// end of a sentence: "is statically linked". Null if there is no known reason.
const char* FindObstacle(const std::string& command);

}  // namespace stackprinter::preload
