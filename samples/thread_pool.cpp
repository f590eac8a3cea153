// A pool whose reports say who posted the slow job, and how long it queued.
#include <stackprinter/stackprinter.h>

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>

using namespace std::chrono_literals;

class Pool {
public:
    Pool(stackprinter::Watchdog& watchdog, int size) {
        for (int index = 0; index < size; ++index) {
            workers_.emplace_back([this, &watchdog] {
                const auto watch = watchdog.WatchThisThread("worker");
                Serve();
            });
        }
    }
    ~Pool() {
        for (size_t index = 0; index < workers_.size(); ++index) {
            Post("stop", nullptr);
        }
        for (std::thread& worker : workers_) {
            worker.join();
        }
    }

    // A default argument is evaluated where the call is, so that is the line which the report shows.
    void Post(const char* name, std::function<void()> work,
              stackprinter::Origin origin = stackprinter::Origin::Here()) {
        const std::lock_guard lock(mutex_);
        jobs_.push_back({name, std::move(work), origin});
        posted_.notify_one();
    }

private:
    struct Job {
        const char* name;
        std::function<void()> work;
        stackprinter::Origin origin;
    };

    Job Take() {
        std::unique_lock lock(mutex_);
        posted_.wait(lock, [this] { return !jobs_.empty(); });
        Job job = std::move(jobs_.front());
        jobs_.pop_front();
        return job;
    }

    void Serve() {
        for (Job job = Take(); job.work; job = Take()) {
            const stackprinter::Task task(job.name, {}, job.origin);
            job.work();
        }
    }

    std::mutex mutex_;
    std::condition_variable posted_;
    std::deque<Job> jobs_;
    std::vector<std::thread> workers_;
};

[[gnu::noinline]] void MakeThumbnail(std::promise<void>& done) {
    std::this_thread::sleep_for(300ms);
    done.set_value();
}

[[gnu::noinline]] void ScanFolder(Pool& pool, std::promise<void>& done) {
    for (int file = 0; file < 2; ++file) {
        pool.Post("read header", [] { std::this_thread::sleep_for(80ms); });
    }
    pool.Post("thumbnail", [&done] { MakeThumbnail(done); });
}

int main() {
    stackprinter::Watchdog watchdog;
    std::promise<void> done;
    Pool pool(watchdog, 2);
    pool.Post("scan", [&] { ScanFolder(pool, done); });
    done.get_future().wait();
}
