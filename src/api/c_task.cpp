#include "api/c_support.h"
#include "tasks/task_slot.h"

using stackprinter::detail::CallerFrame;
using stackprinter::detail::OrEmpty;
using stackprinter::detail::TaskSlot;

stackprinter_token stackprinter_task_begin(const char* name) {
    TaskSlot* slot = TaskSlot::Current();
    return slot != nullptr ? slot->Begin(OrEmpty(name), CallerFrame()) : 0;
}

stackprinter_token stackprinter_task_begin_with(const char* name, int64_t jank, int64_t hang) {
    TaskSlot* slot = TaskSlot::Current();
    const stackprinter::Thresholds own{std::chrono::microseconds(jank), std::chrono::microseconds(hang)};
    return slot != nullptr ? slot->BeginWithin(OrEmpty(name), own, CallerFrame()) : 0;
}

void stackprinter_task_end(stackprinter_token task) {
    TaskSlot::EndAnywhere(task);
}

void stackprinter_task_cancel(stackprinter_token task) {
    if (TaskSlot* slot = TaskSlot::Current()) {
        slot->Cancel(task);
    } else {
        TaskSlot::EndAnywhere(task);
    }
}

stackprinter_token stackprinter_idle_begin() {
    TaskSlot* slot = TaskSlot::Current();
    return slot != nullptr ? slot->BeginIdle() : 0;
}

void stackprinter_idle_end(stackprinter_token idle) {
    TaskSlot::EndAnywhere(idle);
}
