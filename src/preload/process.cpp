#include "preload/process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <utility>

#include "preload/settings.h"

namespace stackprinter::preload {
namespace {

constexpr microseconds kDefaultHangThreshold = std::chrono::seconds(5);

// Written before main, and only read afterwards.
constinit Settings processSettings;
char reportDir[2 * PATH_MAX];
char libraryPath[PATH_MAX + NAME_MAX];
sockaddr_un runAddress;
struct stat firstStderr;
pid_t ownPid;

// Filled in under the mutex from a copy, since dlopen and dlsym must not be called with it held: they wait
// for any library constructor that is running, and that may be waiting for the mutex.
constinit Library library{};

pthread_mutex_t watchdogMutex = PTHREAD_MUTEX_INITIALIZER;
bool watchdogTried;  // So that a failure is told once, and nothing restarts during exit.
stackprinter_watchdog* processWatchdog;

void TellRunAboutLoop() {
    const size_t length = strlen(runAddress.sun_path + 1);
    if (length > 0) {
        const int sender = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
        sendto(sender, "", 1, MSG_NOSIGNAL, reinterpret_cast<const sockaddr*>(&runAddress),
               static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length));
        close(sender);
    }
}

void DeliverPendingReports() {
    // exit may have been called by a signal handler that interrupted the mutex's holder.
    if (IsOwnProcess() && pthread_mutex_trylock(&watchdogMutex) == 0) {
        stackprinter_watchdog* last = std::exchange(processWatchdog, nullptr);
        watchdogTried = true;
        pthread_mutex_unlock(&watchdogMutex);
        library.watchdog_destroy(last);
    }
}

void StartWatchdog() {
    stackprinter_options* options = nullptr;
    bool good = library.options_create(&options) == STACKPRINTER_OK &&
                library.options_set_report_dir(options, reportDir) == STACKPRINTER_OK;
    for (size_t option = 0; good && option < processSettings.options.size(); ++option) {
        if (const auto value = processSettings.options[option]) {
            good = library.options_set(options, static_cast<int>(option), *value) == STACKPRINTER_OK;
        }
    }
    if (good && library.watchdog_create(options, &processWatchdog) == STACKPRINTER_OK) {
        atexit(DeliverPendingReports);
    } else {
        Note("not watched: %s", library.last_error());
    }
    library.options_destroy(options);
}

bool IsThreadToWatch() {
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    return !std::string_view(name).starts_with("stackprinter-") &&
           (!processSettings.mainThreadOnly || gettid() == getpid());
}

}  // namespace

bool SetUpProcess() {
    ownPid = getpid();
    fstat(STDERR_FILENO, &firstStderr);
    processSettings = ReadSettings();
    if (processSettings.badVariable != nullptr) {
        Note("not watched: %s must be %s", processSettings.badVariable, processSettings.expected);
        return false;
    }
    // Both paths are made absolute now, because daemons change directory.
    char path[PATH_MAX] = "";
    if (const char* dir = getenv(kDirVariable); dir != nullptr && *dir != '\0') {
        const bool relative = *dir != '/' && getcwd(path, sizeof path) != nullptr;
        snprintf(reportDir, sizeof reportDir, "%s%s%s", path, relative ? "/" : "", dir);
    }
    if (Dl_info self; dladdr(&ownPid, &self) != 0 && realpath(self.dli_fname, path) != nullptr) {
        snprintf(libraryPath, sizeof libraryPath, "%s/" ENGINE_FILE, dirname(path));
    }
    if (const char* name = getenv(kRunSocketVariable)) {
        runAddress.sun_family = AF_UNIX;
        snprintf(runAddress.sun_path + 1, sizeof runAddress.sun_path - 1, "%s", name);
    }
    return true;
}

void ResetProcessInChild() {
    ownPid = getpid();
    watchdogMutex = PTHREAD_MUTEX_INITIALIZER;
    watchdogTried = false;
    processWatchdog = nullptr;
}

bool IsOwnProcess() {
    return getpid() == ownPid;
}

microseconds HangThreshold() {
    return microseconds(
        processSettings.options[STACKPRINTER_OPTION_HANG_THRESHOLD].value_or(kDefaultHangThreshold.count()));
}

void LoadLibraryEarly() {
    if (IsOwnProcess()) {
        Library::Load(libraryPath);
    }
}

stackprinter_watch* WatchThisThread() {
    if (!IsOwnProcess() || !IsThreadToWatch()) {
        return nullptr;
    }
    // Our copy is private, so this finds only the program's. Its own WatchThisThread would fail after ours.
    const bool watchesItself = dlsym(RTLD_DEFAULT, "stackprinter_watchdog_create") != nullptr;
    const std::optional<Library> loaded = Library::Load(libraryPath);
    const char* loadError = dlerror();

    const Exclusive exclusive(watchdogMutex);
    if (!std::exchange(watchdogTried, true)) {
        TellRunAboutLoop();
        if (watchesItself) {
            Note("not watched from outside: the program links the library itself");
        } else if (!loaded) {
            Note("not watched: %s", loadError);
        } else {
            library = *loaded;
            StartWatchdog();
        }
    }
    stackprinter_watch* watch = nullptr;
    if (processWatchdog != nullptr &&
        library.watch_this_thread(processWatchdog, nullptr, 0, 0, &watch) != STACKPRINTER_OK) {
        Note("thread %d is not watched: %s", gettid(), library.last_error());
    }
    return watch;
}

const Library& LoadedLibrary() {
    return library;
}

void Note(const char* format, ...) {
    // A daemon may have closed standard error, and a file of its own may have the number now.
    struct stat now {};
    const bool same = fstat(STDERR_FILENO, &now) == 0 && now.st_dev == firstStderr.st_dev &&
                      now.st_ino == firstStderr.st_ino;
    if (same || (S_ISREG(now.st_mode) && (fcntl(STDERR_FILENO, F_GETFL) & O_APPEND) != 0)) {
        char text[512];
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(text, sizeof text, format, arguments);
        va_end(arguments);
        dprintf(STDERR_FILENO, "stackprinter: %s[%d]: %s\n", program_invocation_short_name, getpid(), text);
    }
}

}  // namespace stackprinter::preload
