// An event loop with a CPU jank, a blocking jank and a hang.
// usage: sample_event_loop [REPORT_DIR]
#include <stackprinter/stackprinter.h>
#include <unistd.h>

#include <array>
#include <future>
#include <iostream>
#include <mutex>
#include <thread>

using namespace std::chrono_literals;

namespace app {

std::mutex databaseMutex;
volatile unsigned pixels = 0;

[[gnu::noinline]] void Resample(std::chrono::milliseconds time) {
    for (const auto end = std::chrono::steady_clock::now() + time; std::chrono::steady_clock::now() < end;) {
        for (unsigned pixel = 0; pixel < 100'000; ++pixel) {
            pixels = pixels * 31 + pixel;
        }
    }
}

[[gnu::noinline]] void OnMouseMove() {
    Resample(2ms);
    pixels = 0;
}

// A jank that burns CPU.
[[gnu::noinline]] void OnResize() {
    Resample(400ms);
    pixels = 0;
}

// A jank that waits for a slow peer.
[[gnu::noinline]] void OnPaste() {
    std::array<int, 2> ends{};
    if (pipe(ends.data()) != 0) {
        return;
    }
    std::thread peer([&] {
        std::this_thread::sleep_for(300ms);
        close(ends[1]);
    });
    char byte = 0;
    while (read(ends[0], &byte, 1) > 0) {
    }
    peer.join();
    close(ends[0]);
}

[[gnu::noinline]] void CompactDatabase(std::promise<void>& started) {
    const std::lock_guard<std::mutex> lock(databaseMutex);
    started.set_value();
    Resample(1500ms);
}

// A hang behind a lock that another thread holds.
[[gnu::noinline]] void OnSave() {
    std::promise<void> started;
    std::thread compactor([&] {
        pthread_setname_np(pthread_self(), "compactor");
        CompactDatabase(started);
    });
    started.get_future().wait();
    {
        const std::lock_guard<std::mutex> lock(databaseMutex);
    }
    compactor.join();
}

}  // namespace app

int main(int argc, char** argv) {
    stackprinter::Options options;
    options.hangThreshold = 1s;
    options.reportDir = argc > 1 ? argv[1] : "reports";
    options.onReport = [](const stackprinter::Report& report) { std::cout << report << std::endl; };
    stackprinter::Watchdog watchdog(options);
    watchdog.Annotate("version", "2.1");
    auto watch = watchdog.WatchThisThread("main");

    const std::array<std::pair<const char*, void (*)()>, 5> events{{{"mouse move", app::OnMouseMove},
                                                                    {"resize", app::OnResize},
                                                                    {"mouse move", app::OnMouseMove},
                                                                    {"paste", app::OnPaste},
                                                                    {"save", app::OnSave}}};
    for (const auto& [name, handler] : events) {
        std::this_thread::sleep_for(200ms);  // Waiting for an event: outside a Task, the thread is idle.
        stackprinter::Task task(name);
        handler();
    }
}
