#include <stackprinter/glib.h>

#include "adapters/stalls.h"

namespace {

// Runs a loop on the default context until `callback`, called after `delayMs`, has returned.
void RunLoopUntil(guint delayMs, std::function<void()> callback) {
    g_autoptr(GMainLoop) loop = g_main_loop_new(nullptr, FALSE);
    std::function<void()> last = [&] {
        callback();
        g_main_loop_quit(loop);
    };
    g_timeout_add(
        delayMs,
        [](gpointer call) {
            (*static_cast<std::function<void()>*>(call))();
            return gboolean{G_SOURCE_REMOVE};
        },
        &last);
    g_main_loop_run(loop);
}

Names SlowTasksIn(const std::function<void()>& callback) {
    return SlowTasks(StallsOf([&](stackprinter::Watchdog& watchdog) {
        const stackprinter::GlibWatch watch(watchdog);
        RunLoopUntil(0, callback);
    }));
}

int ownPolls = 0;

gint CountingPoll(GPollFD* descriptors, guint count, gint timeout) {
    ++ownPolls;
    return g_poll(descriptors, count, timeout);
}

}  // namespace

TEST_CASE("a slow callback is caught, and start-up and idle time are not") {
    const auto reports = StallsOf([](stackprinter::Watchdog& watchdog) {
        const stackprinter::GlibWatch watch(watchdog);
        usleep(kSlowMs * 1000);
        RunLoopUntil(kIdleMs, SlowCallback);
    });
    CHECK(SlowTasks(reports) == Names{"GLib dispatch"});
}

TEST_CASE("an idle nested loop is silent, even inside a task of the program's") {
    CHECK(SlowTasksIn([] {
              const stackprinter::Task task("dialog");
              RunLoopUntil(kIdleMs, [] {});
          }).empty());
}

TEST_CASE("slow work inside and after a nested loop is caught") {
    CHECK(SlowTasksIn([] {
              RunLoopUntil(kIdleMs, SlowCallback);
              RunLoopUntil(kIdleMs, [] {});
              SlowCallback();
          }).size() == 2);
}

TEST_CASE("waiting in a private context, as synchronous calls do, is a stall") {
    const auto reports = StallsOf([](stackprinter::Watchdog& watchdog) {
        const stackprinter::GlibWatch watch(watchdog);
        RunLoopUntil(0, [] {
            g_autoptr(GMainContext) context = g_main_context_new();
            g_autoptr(GSource) timer = g_timeout_source_new(kSlowMs);
            g_source_set_callback(
                timer, [](gpointer) { return gboolean{G_SOURCE_REMOVE}; }, nullptr, nullptr);
            g_source_attach(timer, context);
            while (g_main_context_iteration(context, TRUE) == FALSE) {
            }
        });
    });
    CHECK(reports.size() == 1);
}

TEST_CASE("the program's own poll function is used, and put back") {
    g_main_context_set_poll_func(nullptr, CountingPoll);
    CHECK(SlowTasksIn([] {}).empty());
    CHECK(ownPolls > 0);
    CHECK(g_main_context_get_poll_func(nullptr) == CountingPoll);
}

TEST_CASE("callbacks of one dispatch are one freeze") {
    CheckOneFreeze(StallsOf([](stackprinter::Watchdog& watchdog) {
        const stackprinter::GlibWatch watch(watchdog);
        for (int call = 0; call < 4; ++call) {
            g_idle_add([](gpointer) { return BriefCallback(), gboolean{G_SOURCE_REMOVE}; }, nullptr);
        }
        RunLoopUntil(5 * kThresholdMs, [] {});
    }));
}

TEST_CASE("tasks in a callback have their own thresholds, and start-up has its own") {
    const auto reports = StallsOf([](stackprinter::Watchdog& watchdog) {
        const stackprinter::GlibWatch watch(watchdog);
        stackprinter::WatchStartup(std::chrono::milliseconds(kThresholdMs));
        SlowCallback();
        RunLoopUntil(0, LoadLevel);
        RunLoopUntil(0, DrawFrame);
    });
    REQUIRE(reports.size() >= 2);
    CHECK(reports[0].Kind() == stackprinter::StallKind::kHang);
    CHECK(TaskNames({reports.end() - 2, reports.end()}) == Names{"start-up", "frame"});
}

TEST_CASE("a loop is still watched after its first poll was made inside a task") {
    const auto reports = StallsOf([](stackprinter::Watchdog& watchdog) {
        const stackprinter::GlibWatch watch(watchdog);
        {
            const stackprinter::Task task("init");
            RunLoopUntil(1, [] {});
        }
        RunLoopUntil(1, SlowCallback);
    });
    CHECK(SlowTasks(reports) == Names{"GLib dispatch"});
}
