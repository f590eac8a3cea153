#pragma once

#include <map>
#include <mutex>
#include <string>

namespace stackprinter::detail {

/// Downloads debug files from the servers in DEBUGINFOD_URLS into libdebuginfod's cache. This is the only
/// code that uses the network. Thread-safe.
class Debuginfod {
public:
    struct Result {
        std::string path;     ///< Empty on failure. The caller must check the file's build id.
        std::string problem;  ///< Why it failed.
    };

    /// Asks once for each build id.
    Result Fetch(const std::string& buildId);

private:
    std::mutex mutex_;
    std::map<std::string, Result> results_;
};

}  // namespace stackprinter::detail
