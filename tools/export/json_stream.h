#pragma once

#include <nlohmann/json.hpp>
#include <ostream>
#include <string_view>

namespace stackprinter::detail {

/// Writes the elements of an array as they come, one to a line. The caller writes the brackets.
/// The output is also safe inside an HTML script element.
class JsonElements {
public:
    explicit JsonElements(std::ostream& out) : out_(out) {}

    /// Its strings must be UTF-8.
    void Write(const nlohmann::json& element) { WriteText(element.dump()); }
    /// For an element that is already JSON.
    void WriteText(std::string_view json);

private:
    std::ostream& out_;
    bool first_ = true;
};

}  // namespace stackprinter::detail
