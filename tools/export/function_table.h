#pragma once

#include <string>
#include <utility>
#include <vector>

#include "core/interner.h"
#include "export/timeline.h"

namespace stackprinter::detail {

/// The distinct functions of many reports. One is known by its name and its module's file name, so it
/// stays the same across rebuilds and install folders.
class FunctionTable {
public:
    struct Function {
        std::string name;
        std::string module;  ///< Without its folder.
        std::string file;    ///< The first source file that it was seen in.
        bool marker = false;
        bool glue = false;
    };

    /// For each of the timeline's frames, its index in Functions().
    std::vector<size_t> Add(const Timeline& timeline);

    const std::vector<Function>& Functions() const { return functions_; }

private:
    Interner<std::pair<std::string, std::string>> indices_;
    std::vector<Function> functions_;
};

}  // namespace stackprinter::detail
