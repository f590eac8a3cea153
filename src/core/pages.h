#pragma once

#include <cstddef>
#include <utility>

namespace stackprinter::detail {

/// Zeroed anonymous memory. A page becomes resident only when it is touched, even after
/// mlockall(MCL_FUTURE), whose limit is left to the program.
class Pages {
public:
    Pages() = default;
    /// Throws std::bad_alloc.
    explicit Pages(size_t bytes);
    Pages(Pages&& other) noexcept { *this = std::move(other); }
    Pages& operator=(Pages&& other) noexcept {
        std::swap(data_, other.data_);
        std::swap(size_, other.size_);
        return *this;
    }
    ~Pages();

    template <class T = std::byte>
    T* Data() const {
        return static_cast<T*>(data_);
    }
    size_t Size() const { return size_; }

    /// Names the mapping in /proc/PID/maps, where the kernel allows.
    void Label(const char* name) const;
    /// Hands the mapping to the caller, who must munmap it.
    void* Release() {
        size_ = 0;
        return std::exchange(data_, nullptr);
    }

private:
    void* data_ = nullptr;
    size_t size_ = 0;
};

}  // namespace stackprinter::detail
