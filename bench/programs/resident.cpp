// Prints its resident KiB before any report, and its peak after one. Built with and without the library.
#include <chrono>
#include <future>
#include <iostream>
#include <sstream>
#include <thread>

#ifdef WATCHED
#include <stackprinter/stackprinter.h>
#endif

#include "../measure.h"

using namespace std::chrono_literals;

int main() {
#ifdef WATCHED
    std::promise<void> reported;
    stackprinter::Options options;
    options.onReport = [&](const stackprinter::Report& report) {
        std::ostringstream() << report;
        reported.set_value();
    };
    stackprinter::Watchdog watchdog(options);
    const auto watch = watchdog.WatchThisThread();
#endif
    // The first tasks are sampled, but end in time.
    for (const double seconds : {0.05, 0.05, 1.0}) {
        if (seconds == 1.0) {
            std::cout << bench::StatusKiB("VmRSS:") << std::endl;
        }
#ifdef WATCHED
        const stackprinter::Task task("work");
#endif
        bench::SpinFor(seconds);
    }
#ifdef WATCHED
    reported.get_future().wait();
#endif
    std::cout << bench::StatusKiB("VmHWM:") << std::endl;
}
