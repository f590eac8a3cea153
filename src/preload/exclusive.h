#pragma once

#include <pthread.h>

namespace stackprinter::preload {

/// Holds a mutex; std::mutex would need libstdc++. Use it only under RunSafely.
class Exclusive {
public:
    explicit Exclusive(pthread_mutex_t& mutex) : mutex_(mutex) { pthread_mutex_lock(&mutex_); }
    Exclusive(const Exclusive&) = delete;
    Exclusive& operator=(const Exclusive&) = delete;
    ~Exclusive() { pthread_mutex_unlock(&mutex_); }

private:
    pthread_mutex_t& mutex_;
};

}  // namespace stackprinter::preload
