// Watches a Boost.Asio io_context. Header-only. Link the CMake target stackprinter::asio, or compile the
// whole program with the flag that asio_hooks.h names.
#pragma once

#include <boost/asio/io_context.hpp>

#include <stackprinter/watchdog.h>

#ifndef STACKPRINTER_ASIO_HOOKS
#error "Compile every file with -DBOOST_ASIO_CUSTOM_HANDLER_TRACKING='<stackprinter/asio_hooks.h>'"
#endif

namespace stackprinter {

/// context.run(), on a thread that is watched already. Each handler is a task. A handler may call it for
/// another context; the wait there does not count against that handler.
inline boost::asio::io_context::count_type RunWatched(boost::asio::io_context& context) {
    EndStartup();
    const Idle idle;
    const auto count = context.run();
    LeftLoop();
    return count;
}

/// The same, and watches the calling thread meanwhile. Each thread of a pool may call it. Throws as
/// Watchdog::WatchThisThread does, and whatever a handler throws.
inline boost::asio::io_context::count_type RunWatched(Watchdog& watchdog, boost::asio::io_context& context) {
    const ThreadWatch watch = watchdog.WatchThisThread();
    return RunWatched(context);
}

}  // namespace stackprinter
