// The two ways to watch a thread. Destroying a Watch ends it, on any thread.
#pragma once

#include <functional>
#include <memory>

#include "watchdog/engine.h"

namespace stackprinter::detail {

class Watch {
public:
    virtual ~Watch() = default;

    /// See ThreadWatch.
    virtual void SetThresholds(Thresholds thresholds) = 0;
};

/// See Watchdog::WatchThisThread.
std::unique_ptr<Watch> WatchOwnTasks(const std::shared_ptr<Engine>& engine, std::string_view name,
                                     Thresholds thresholds);

using PostCallback = std::function<void(std::function<void()>)>;

/// See Watchdog::WatchByPing.
std::unique_ptr<Watch> WatchByPing(const std::shared_ptr<Engine>& engine, std::string_view name,
                                   PostCallback post, std::chrono::microseconds period,
                                   Thresholds thresholds);

}  // namespace stackprinter::detail
