// Finds the versions of Python that the system or scripts/install_pythons.sh has installed.
#pragma once

#include <filesystem>

#include "support/catch.h"
#include "support/scratch.h"

struct InstalledPython {
    /// Skips the test if there is none.
    explicit InstalledPython(const std::string& wanted) : version(wanted) {
        for (const std::string& folder : {std::string("/usr"), PYTHONS_DIR "/" + wanted}) {
            prefix = folder;
            if (std::filesystem::exists(Program())) {
                return;
            }
        }
        testing::Skip("Python " + version + " is not installed; scripts/install_pythons.sh needs micromamba");
    }

    std::string Program() const { return prefix + "/bin/python" + version; }

    /// A file that Python's `sysconfig` knows of, given as a pattern such as "{LIBDIR}/x". Skips the test if
    /// it is missing.
    std::string File(const std::string& pattern) const {
        const char* print =
            "import sys, sysconfig; print(end=sys.argv[1].format(**sysconfig.get_config_vars()))";
        std::string path = testing::Run({Program(), "-c", print, pattern}).out;
        if (!std::filesystem::exists(path)) {
            testing::Skip("Python " + version + " has no " + path);
        }
        return path;
    }

    std::string version;
    std::string prefix;
};

/// Skips the test if there is no compiler.
inline void CompileC(std::vector<std::string> arguments) {
    if (!std::filesystem::exists("/usr/bin/gcc")) {
        testing::Skip("gcc is not installed");
    }
    arguments.insert(arguments.begin(), "/usr/bin/gcc");
    const testing::CommandResult result = testing::Run(arguments);
    INFO(result.err);
    REQUIRE(result.status == 0);
}

/// A test case for each version, so that each is skipped by itself.
#define FOR_EACH_PYTHON(title, tags, check) \
    PYTHON_CASE(title, tags, check, 11)     \
    PYTHON_CASE(title, tags, check, 12)     \
    PYTHON_CASE(title, tags, check, 13)     \
    PYTHON_CASE(title, tags, check, 14)
#define PYTHON_CASE(title, tags, check, minor) \
    TEST_CASE(title ", 3." #minor, tags) {     \
        check(InstalledPython("3." #minor));   \
    }
