#pragma once

#include <sstream>

#include "support/catch.h"
#include "support/live.h"

namespace testing {

/// The lines of a report's text up to the first empty one.
inline std::string HeadOf(const sp::Report& report) {
    std::ostringstream text;
    text << report;
    return text.str().substr(0, text.str().find("\n\n") + 1);
}

/// Long enough for a busy machine's monitor to look many times.
inline constexpr auto kWaitTime = 500ms;

}  // namespace testing
