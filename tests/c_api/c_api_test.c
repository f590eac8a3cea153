/* NOLINTBEGIN(modernize-use-nullptr): this is compiled as C++ too. */

#include <stackprinter/stackprinter_c.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static void Check(int holds, const char* text, int line) {
    if (!holds) {
        fprintf(stderr, "line %d: %s (last error: %s)\n", line, text, stackprinter_last_error());
        exit(1);
    }
}
#define CHECK(condition) Check(condition, #condition, __LINE__)
#define SUCCEEDS(call) CHECK((call) == STACKPRINTER_OK)
#define FAILS(call, code, cause) \
    CHECK((call) == STACKPRINTER_ERROR_##code && strstr(stackprinter_last_error(), cause))

static int reportCount;
static stackprinter_report* kept;

static void Keep(const stackprinter_report* report, void* user) {
    CHECK(user == &reportCount);
    ++reportCount;
    stackprinter_report_destroy(kept);
    SUCCEEDS(stackprinter_report_copy(report, &kept));
}

/* It mostly sleeps, since ThreadSanitizer gives stacks only of blocked threads. */
__attribute__((noinline)) static void StallInC(void) {
    const clock_t end = clock() + CLOCKS_PER_SEC / 20;
    const struct timespec nap = {0, 250000000};
    while (clock() < end) {
    }
    nanosleep(&nap, NULL);
}

static void Nap(long ms) {
    const struct timespec time = {0, ms * 1000000};
    nanosleep(&time, NULL);
}

static void TestBadArguments(void) {
    stackprinter_options* options = NULL;
    stackprinter_watchdog* watchdog = NULL;
    stackprinter_watch* watch = NULL;
    stackprinter_report* report = NULL;
    FAILS(stackprinter_options_create(NULL), ARGUMENT, "options is NULL");
    SUCCEEDS(stackprinter_options_create(&options));
    FAILS(stackprinter_options_set(options, 99, 1), ARGUMENT, "option");
    FAILS(stackprinter_options_set(options, STACKPRINTER_OPTION_MAX_DIR_BYTES, -1), ARGUMENT, "-1");
    FAILS(stackprinter_options_set(options, STACKPRINTER_OPTION_SIGNALLING, 3), ARGUMENT, "range");
    FAILS(stackprinter_options_set(options, STACKPRINTER_OPTION_SIGNAL, INT64_MAX), ARGUMENT, "range");
    SUCCEEDS(stackprinter_options_set(options, STACKPRINTER_OPTION_HANG_THRESHOLD, 1000));
    FAILS(stackprinter_watchdog_create(options, &watchdog), ARGUMENT, "hangThreshold");
    CHECK(watchdog == NULL);
    FAILS(stackprinter_watch_this_thread(NULL, "main", 0, 0, &watch), ARGUMENT, "watchdog is NULL");
    FAILS(stackprinter_report_read("nonsense", 8, &report), FORMAT, "");
    CHECK(strcmp(stackprinter_report_id(NULL), "") == 0);
    stackprinter_task_end(stackprinter_task_begin(NULL));
    stackprinter_watchdog_destroy(NULL);
    stackprinter_options_destroy(options);
}

static void RunTasks(void) {
    stackprinter_token task = stackprinter_task_begin("modal");
    const stackprinter_token idle = stackprinter_idle_begin();
    Nap(300);
    stackprinter_idle_end(idle);
    stackprinter_task_end(task);

    task = stackprinter_task_begin_with("patient", 60000000, 0);
    Nap(300);
    stackprinter_task_end(task);

    task = stackprinter_task_begin("cancelled");
    Nap(300);
    stackprinter_task_cancel(task);

    task = stackprinter_task_begin("click");
    StallInC();
    stackprinter_task_end(task);
}

static void TestWatching(void) {
    stackprinter_options* options = NULL;
    stackprinter_watchdog* watchdog = NULL;
    stackprinter_watch* watch = NULL;
    stackprinter_watch* second = NULL;
    uint64_t tasks = 0;
    SUCCEEDS(stackprinter_options_create(&options));
    SUCCEEDS(stackprinter_options_set(options, STACKPRINTER_OPTION_JANK_THRESHOLD, 250000));
    SUCCEEDS(stackprinter_options_set(options, STACKPRINTER_OPTION_HANG_THRESHOLD, 60000000));
    SUCCEEDS(stackprinter_options_set_callback(options, Keep, &reportCount));
    SUCCEEDS(stackprinter_watchdog_create(options, &watchdog));
    stackprinter_options_destroy(options);
    SUCCEEDS(stackprinter_watchdog_annotate(watchdog, "version", "2.1"));
    SUCCEEDS(stackprinter_watch_this_thread(watchdog, "main", 0, 0, &watch));
    FAILS(stackprinter_watch_this_thread(watchdog, "main", 0, 0, &second), STATE, "watched");

    RunTasks();
    SUCCEEDS(stackprinter_watchdog_stat(watchdog, STACKPRINTER_STAT_TASKS, &tasks));
    CHECK(tasks == 5);
    FAILS(stackprinter_watchdog_stat(watchdog, -1, &tasks), ARGUMENT, "stat");
    stackprinter_watch_destroy(watch);
    stackprinter_watchdog_destroy(watchdog);
    CHECK(reportCount == 1);
}

static void TestReport(const stackprinter_report* report) {
    char* text = NULL;
    CHECK(strlen(stackprinter_report_id(report)) == 16);
    CHECK(strcmp(stackprinter_report_kind(report), "jank") == 0);
    CHECK(strcmp(stackprinter_report_outcome(report), "recovered") == 0);
    CHECK(strcmp(stackprinter_report_task_name(report), "click") == 0);
    CHECK(strcmp(stackprinter_report_thread_name(report), "main") == 0);
    CHECK(strcmp(stackprinter_report_path(report), "") == 0);
    CHECK(strstr("running starved sleep", stackprinter_report_cause(report)) != NULL);
    CHECK(stackprinter_report_thread_id(report) > 0);
    CHECK(stackprinter_report_duration(report) >= 250000);
    CHECK(stackprinter_report_time_in(report, stackprinter_report_cause(report)) > 50000);
    CHECK(stackprinter_report_time_in(report, "no such cause") == 0);
    CHECK(strlen(stackprinter_report_fingerprint(report)) == 33);
    CHECK(strstr(stackprinter_report_summary(report), "StallInC") &&
          strstr(stackprinter_report_culprit(report), "StallInC"));
    CHECK(stackprinter_report_frame(report, 0, NULL, NULL) != NULL);
    CHECK(stackprinter_report_frame(report, 4096, NULL, NULL) == NULL);
    SUCCEEDS(stackprinter_report_write(report, STACKPRINTER_FORMAT_TEXT, &text, NULL));
    CHECK(strstr(text, "StallInC") != NULL);
    stackprinter_free(text);
    SUCCEEDS(stackprinter_report_write(report, STACKPRINTER_FORMAT_JSON, &text, NULL));
    CHECK(text[0] == '{' && strstr(text, "\"2.1\"") != NULL);
    stackprinter_free(text);
    FAILS(stackprinter_report_write(report, 9, &text, NULL), ARGUMENT, "format");
    CHECK(text == NULL);
}

static void TestBlob(const stackprinter_report* report) {
    char* blob = NULL;
    size_t size = 0;
    stackprinter_report* again = NULL;
    SUCCEEDS(stackprinter_report_write(report, STACKPRINTER_FORMAT_BLOB, &blob, &size));
    FAILS(stackprinter_report_read(blob, size - 1, &again), FORMAT, "");
    SUCCEEDS(stackprinter_report_read(blob, size, &again));
    TestReport(again);
    stackprinter_report_destroy(again);
    stackprinter_free(blob);
}

static void NeverAnswer(stackprinter_ping* ping, void* held) {
    __atomic_store_n((stackprinter_ping**)held, ping, __ATOMIC_SEQ_CST);
}

static uint64_t Stat(const stackprinter_watchdog* watchdog, int stat) {
    uint64_t value = 0;
    SUCCEEDS(stackprinter_watchdog_stat(watchdog, stat, &value));
    return value;
}

__attribute__((noinline)) static void PostInC(stackprinter_origin* origin) {
    stackprinter_origin_here(origin);
    Nap(1);
}

static void TestLoopControl(void) {
    stackprinter_options* options = NULL;
    stackprinter_watchdog* watchdog = NULL;
    stackprinter_watch* watch = NULL;
    stackprinter_watch* pinged = NULL;
    stackprinter_ping* held = NULL;
    stackprinter_origin origin;
    char* text = NULL;
    SUCCEEDS(stackprinter_options_create(&options));
    SUCCEEDS(stackprinter_options_set_callback(options, Keep, &reportCount));
    SUCCEEDS(stackprinter_watchdog_create(options, &watchdog));
    stackprinter_options_destroy(options);

    FAILS(stackprinter_watchdog_resume(watchdog), STATE, "not suspended");
    SUCCEEDS(stackprinter_watchdog_suspend(watchdog));
    SUCCEEDS(stackprinter_watchdog_resume(watchdog));
    FAILS(stackprinter_watchdog_set_thresholds(watchdog, 5000, 4000), ARGUMENT, "above");
    SUCCEEDS(stackprinter_watchdog_set_thresholds(watchdog, 10000, 50000));
    FAILS(stackprinter_watch_by_ping(watchdog, "jobs", NULL, NULL, 1000, 0, 0, &pinged), ARGUMENT,
          "post is NULL");
    SUCCEEDS(stackprinter_watch_by_ping(watchdog, "jobs", NeverAnswer, &held, 1000, 0, 0, &pinged));
    while (Stat(watchdog, STACKPRINTER_STAT_HANGS) == 0) {
        Nap(5);
    }
    stackprinter_watch_destroy(pinged);
    stackprinter_ping_answer(held);

    SUCCEEDS(stackprinter_watch_this_thread(watchdog, "main", 0, 0, &watch));
    SUCCEEDS(stackprinter_watch_set_thresholds(watch, 100000, 60000000));
    PostInC(&origin);
    stackprinter_looked_at_input();
    for (int index = 0; index < 10; ++index) {
        const stackprinter_token dispatch = stackprinter_dispatch_begin("event");
        const stackprinter_token task = stackprinter_task_begin_from("job", &origin, 0, 0);
        Nap(40);
        stackprinter_task_end(task);
        stackprinter_task_end(dispatch);
    }
    stackprinter_looked_at_input();
    stackprinter_watch_destroy(watch);
    stackprinter_watchdog_destroy(watchdog);
    SUCCEEDS(stackprinter_report_write(kept, STACKPRINTER_FORMAT_TEXT, &text, NULL));
    CHECK(strstr(text, "backlog") && strstr(text, "\"job\"") && strstr(text, "PostInC"));
    stackprinter_free(text);
}

int main(void) {
    TestBadArguments();
    TestWatching();
    TestReport(kept);
    TestBlob(kept);
    TestLoopControl();
    stackprinter_report_destroy(kept);
    return 0;
}

/* NOLINTEND(modernize-use-nullptr) */
