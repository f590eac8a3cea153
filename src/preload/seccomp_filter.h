// Judges a seccomp filter before the program installs it.
#pragma once

#include <linux/filter.h>

#include <cstdint>
#include <span>

namespace stackprinter::preload {

/// Whether the filter answers every native system call by allowing it or with an error. One that can kill,
/// trap or call a supervisor was written for the program's own calls, and ours might set it off.
bool OnlyAllowsOrRefuses(std::span<const sock_filter> filter);

}  // namespace stackprinter::preload
