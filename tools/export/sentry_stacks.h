// The parts of a Sentry event that describe code: stack traces, and the images that their addresses are in.
#pragma once

#include <map>
#include <nlohmann/json.hpp>

#include "analysis/function_tree.h"
#include "export/timeline.h"

namespace stackprinter::detail {

class SentryStacks {
public:
    explicit SentryStacks(const Timeline& timeline);

    /// A thread's heaviest path. Null if no stack of it was sampled.
    nlohmann::json StackTrace(int32_t tid) const;

    /// The modules that have a build id, without which Sentry cannot find a debug file.
    const nlohmann::json& Images() const { return images_; }

private:
    nlohmann::json FrameJson(const TimelineFrame& frame) const;
    void AddAddress(const TimelineFrame& frame, nlohmann::json& json) const;

    const Timeline& timeline_;
    SamplesByThread samples_;
    nlohmann::json images_ = nlohmann::json::array();
    std::map<const Module*, size_t> imageOf_;
};

}  // namespace stackprinter::detail
