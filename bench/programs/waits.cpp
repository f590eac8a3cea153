// For `stackprinter run`: a loop whose waits return at once. It prints the nanoseconds of one wait as the
// program makes it, and of libc's own. usage: waits epoll|poll
#include <dlfcn.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <array>
#include <iostream>

#include "../measure.h"
#include "../own_threads.h"

namespace {

constexpr int kCalls = 20'000;
constexpr int kRounds = 101;
constexpr int kDescriptors = 8;

template <class Function, class... Args>
void Compare(Function* interposed, const char* name, Args... args) {
    auto* bare = reinterpret_cast<Function*>(dlsym(dlopen("libc.so.6", RTLD_NOW | RTLD_NOLOAD), name));
    std::array<std::vector<double>, 2> times;
    for (int round = 0; round < 2 * kRounds; ++round) {
        Function* wait = round % 2 == 0 ? interposed : bare;
        times[round % 2 == 0 ? 0 : 1].push_back(bench::CpuSeconds([&] {
            for (int call = 0; call < kCalls; ++call) {
                wait(args...);
            }
        }));
    }
    if (bench::ReadOwnThreads().wakeUps == 0) {
        throw std::runtime_error("the loop was not watched");
    }
    std::cout << bench::Median(times[0]) * 1e9 / kCalls << ' ' << bench::Median(times[1]) * 1e9 / kCalls
              << '\n';
}

}  // namespace

int main(int argc, char** argv) {
    const int epoll = epoll_create1(0);
    std::array<pollfd, kDescriptors> polled{};
    for (pollfd& entry : polled) {
        entry = {eventfd(&entry == polled.data() ? 1 : 0, 0), POLLIN, 0};
        epoll_event event{.events = EPOLLIN, .data = {}};
        epoll_ctl(epoll, EPOLL_CTL_ADD, entry.fd, &event);
    }
    if (epoll_event event{}; argc > 1 && argv[1] == std::string("epoll")) {
        Compare<int(int, epoll_event*, int, int)>(epoll_wait, "epoll_wait", epoll, &event, 1, -1);
    } else {
        Compare<int(pollfd*, nfds_t, int)>(poll, "poll", polled.data(), polled.size(), -1);
    }
}
