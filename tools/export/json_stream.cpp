#include "export/json_stream.h"

#include <utility>

namespace stackprinter::detail {

void JsonElements::WriteText(std::string_view json) {
    out_ << (std::exchange(first_, false) ? "\n" : ",\n");
    // "</script" would end the element, and "<!--" would keep it from ending.
    for (size_t at = json.find('<'); at != std::string_view::npos; at = json.find('<')) {
        out_ << json.substr(0, at) << "\\u003c";
        json.remove_prefix(at + 1);
    }
    out_ << json;
}

}  // namespace stackprinter::detail
