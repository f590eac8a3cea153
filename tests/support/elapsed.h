#pragma once

#include <stackprinter/report.h>

#include <string>

/// The stall's duration, and any pause of the virtual machine that was taken out of it.
inline long ElapsedMs(const stackprinter::Report& report) {
    const std::string json = report.ToJson();
    const std::string key = R"("paused_ms":)";
    return report.Duration().count() / 1000 + std::stol(json.substr(json.find(key) + key.size()));
}
