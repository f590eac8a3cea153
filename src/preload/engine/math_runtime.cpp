// Defines the two functions for which the engine would otherwise load libm, whose megabyte of address space
// counts against the program's limit on locked memory. Both serve finite values that fit in a long.

extern "C" [[gnu::visibility("hidden")]] double ceil(double value) noexcept {
    const auto whole = static_cast<double>(static_cast<long>(value));
    return whole < value ? whole + 1 : whole;
}

extern "C" [[gnu::visibility("hidden")]] long lround(double value) noexcept {
    return static_cast<long>(value + (value < 0 ? -0.5L : 0.5L));  // The sum is exact in a long double.
}
