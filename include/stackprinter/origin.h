#pragma once

#include <stackprinter/stackprinter_c.h>

namespace stackprinter {

/// Where and when a piece of work was posted. Take one where you post, and give it to the Task that runs the
/// work: its report then shows the call, the last three behind it, and the time in the queue. A plain value.
class Origin {
public:
    /// Says nothing.
    Origin() = default;

    /// The line that calls this, and now. The chain goes on through the calling thread's open task, if that
    /// was given an origin. It reads the CPU's counter once, and never blocks, unwinds or allocates. Any
    /// thread.
    [[gnu::always_inline]] static Origin Here() noexcept {
        Origin origin;
        stackprinter_origin_here(&origin.value_);
        asm volatile("");  // No tail call, which would name our caller's caller.
        return origin;
    }

    /// The same place with no time, for work that waits for something other than its turn.
    Origin Untimed() const noexcept {
        Origin origin = *this;
        origin.value_.time = 0;
        return origin;
    }

    /// For the C API.
    const stackprinter_origin& Value() const noexcept { return value_; }

private:
    stackprinter_origin value_{};
};

}  // namespace stackprinter
