#include <stackprinter/qt.h>

#include <QGuiApplication>
#include <QTimer>
#include <thread>

#include "adapters/stalls.h"

namespace {

// Runs an event loop until `slot`, called after `delayMs` by a timer named `name`, has returned.
void ExecUntil(const QString& name, int delayMs, const std::function<void()>& slot) {
    QEventLoop loop;
    QTimer timer;
    timer.setObjectName(name);
    timer.setSingleShot(true);
    QObject::connect(&timer, &QTimer::timeout, [&] {
        slot();
        loop.quit();
    });
    timer.start(delayMs);
    loop.exec();
}

// Qt's two dispatchers send their signals at different times, so each test runs on both.
std::vector<stackprinter::Report> StallsInApplication(
    const std::function<void(stackprinter::Watchdog&)>& body) {
    const bool glib = GENERATE(true, false);
    qputenv("QT_NO_GLIB", glib ? "" : "1");
    qputenv("QT_QPA_PLATFORM", "offscreen");
    return StallsOf([&](stackprinter::Watchdog& watchdog) {
        char name[] = "qt_test";
        char* arguments[] = {name, nullptr};
        int count = 1;
        const stackprinter::WatchedApplication<QGuiApplication> app(watchdog, count, arguments);
        body(watchdog);
    });
}

Names SlowTasksIn(const std::function<void()>& slot) {
    return SlowTasks(StallsInApplication([&](stackprinter::Watchdog&) { ExecUntil("outer", 0, slot); }));
}

}  // namespace

TEST_CASE("a slow slot is caught and named by its receiver, and idle time is not") {
    const auto reports =
        StallsInApplication([](stackprinter::Watchdog&) { ExecUntil("größe", kIdleMs, SlowCallback); });
    CHECK(SlowTasks(reports) == Names{"QTimer 'größe'"});
}

TEST_CASE("an idle nested loop is silent") {
    CHECK(SlowTasksIn([] { ExecUntil("dialog", kIdleMs, [] {}); }).empty());
}

TEST_CASE("slow work inside and after a nested loop is caught under its own name") {
    const Names names = SlowTasksIn([] {
        ExecUntil("dialog", kIdleMs, SlowCallback);
        SlowCallback();
    });
    CHECK(names == Names{"QTimer 'dialog'", "QTimer 'outer'"});
}

TEST_CASE("a slot that keeps calling processEvents is silent") {
    CHECK(SlowTasksIn([] {
              for (int step = 0; step < kSlowMs / 10; ++step) {
                  usleep(10'000);
                  QCoreApplication::processEvents();
              }
          }).empty());
}

TEST_CASE("events that a slot sends do not split its task") {
    const auto reports = StallsInApplication([](stackprinter::Watchdog&) {
        ExecUntil("outer", 0, [] {
            QObject receiver;
            receiver.setObjectName(QString(1000, QChar(0x20ac)));
            for (int step = 0; step < kSlowMs / 10; ++step) {
                usleep(10'000);
                QEvent event(QEvent::User);
                QCoreApplication::sendEvent(&receiver, &event);
            }
        });
    });
    REQUIRE(reports.size() == 1);
    CHECK(reports[0].TaskName() == "QTimer 'outer'");
}

TEST_CASE("a worker thread can be watched") {
    const auto reports = StallsInApplication([](stackprinter::Watchdog& watchdog) {
        std::thread([&] {
            const QEventLoop makesDispatcher;
            const stackprinter::QtThreadWatch watch(watchdog);
            ExecUntil("worker", 0, [] { ExecUntil("nested", kIdleMs, SlowCallback); });
        }).join();
    });
    CHECK(SlowTasks(reports) == Names{"QTimer 'nested'"});
}

TEST_CASE("queued calls that keep the loop from its input are one backlog, in a dialog too") {
    const bool nested = GENERATE(false, true);
    const auto flood = [] {
        QTimer::singleShot(0, [] {
            for (int call = 0; call < 4; ++call) {
                QMetaObject::invokeMethod(qApp, BriefCallback, Qt::QueuedConnection);
            }
        });
        ExecUntil("end", 5 * kThresholdMs, [] {});
    };
    const auto reports = StallsInApplication(
        [&](stackprinter::Watchdog&) { nested ? ExecUntil("outer", 0, flood) : flood(); });
    CheckOneFreeze(reports);
    CHECK(reports[0].TaskName() == "QGuiApplication: MetaCall");
    CHECK_THAT(Text(reports[0]), Has("backlog"));
}

TEST_CASE("a loop that is always busy but keeps looking at input is silent") {
    CHECK(StallsInApplication([](stackprinter::Watchdog&) {
              QEventLoop loop;
              int left = 4;
              const std::function<void()> step = [&] {
                  BriefCallback();
                  if (--left == 0) {
                      return loop.quit();
                  }
                  QMetaObject::invokeMethod(&loop, step, Qt::QueuedConnection);
              };
              QMetaObject::invokeMethod(&loop, step, Qt::QueuedConnection);
              loop.exec();
          }).empty());
}

TEST_CASE("tasks in a slot have their own thresholds, and start-up has its own") {
    const auto reports = StallsInApplication([](stackprinter::Watchdog&) {
        stackprinter::WatchStartup(std::chrono::seconds(30));
        SlowCallback();
        ExecUntil("first", 0, LoadLevel);
        ExecUntil("second", 0, DrawFrame);
    });
    CHECK(TaskNames(reports) == Names{"frame"});
}
