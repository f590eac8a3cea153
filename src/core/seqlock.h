#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <optional>
#include <type_traits>

namespace stackprinter::detail {

/// A value that one thread writes and others read. Nobody waits: a read that meets a write gives nothing.
/// Before the first write it is all zeros.
template <class T>
class Seqlock {
public:
    void Store(const T& value) noexcept {
        const uint64_t version = version_.load(std::memory_order_relaxed);
        version_.store(version + 1, std::memory_order_relaxed);
        for (size_t index = 0; index < words_.size(); ++index) {
            uint64_t word = 0;
            std::memcpy(&word, reinterpret_cast<const char*>(&value) + index * 8, 8);
            words_[index].store(word, std::memory_order_release);
        }
        version_.store(version + 2, std::memory_order_release);
    }

    std::optional<T> Load() const noexcept {
        const uint64_t version = version_.load(std::memory_order_acquire);
        T value;
        for (size_t index = 0; index < words_.size(); ++index) {
            const uint64_t word = words_[index].load(std::memory_order_acquire);
            std::memcpy(reinterpret_cast<char*>(&value) + index * 8, &word, 8);
        }
        const bool whole = version % 2 == 0 && version_.load(std::memory_order_relaxed) == version;
        return whole ? std::optional(value) : std::nullopt;
    }

private:
    static_assert(std::is_trivially_copyable_v<T> && sizeof(T) % 8 == 0);

    std::atomic<uint64_t> version_{0};
    std::array<std::atomic<uint64_t>, sizeof(T) / 8> words_{};
};

}  // namespace stackprinter::detail
