// Watches a libuv loop. Header-only: link libuv yourself.
#pragma once

#include <poll.h>
#include <uv.h>

#include <initializer_list>

#include <stackprinter/watchdog.h>

// Before that, uv_backend_timeout does not allow for descriptors that the kernel has yet to be told of.
static_assert(UV_VERSION_HEX >= 0x012c02, "stackprinter/libuv.h needs libuv 1.44.2 or later");

namespace stackprinter {
namespace detail {

// libuv runs I/O callbacks straight after its wait, with no hook between the two, so a prepare and a check
// handle would count those callbacks as idle. Instead the last prepare handle does the waiting, as an
// embedder would, and an idle handle keeps libuv's own wait from blocking.
class UvWaiter {
public:
    explicit UvWaiter(uv_loop_t* loop) {
        uv_idle_init(loop, &idle_);
        uv_prepare_init(loop, &prepare_);
        for (uv_handle_t* handle : {Handle(&idle_), Handle(&prepare_)}) {
            handle->data = this;
            uv_unref(handle);
        }
        uv_prepare_start(&prepare_, Wait);
        uv_walk(loop, MoveAhead, &prepare_);
    }

    /// The loop deletes this object in its next turn. uv_run leaves no handle half closed, unless a close
    /// callback closed it and stopped the loop; then the loop still points here, and the object is kept.
    void Close() {
        const bool halfClosed = prepare_.loop->closing_handles != nullptr;
        for (uv_handle_t* handle : {Handle(&idle_), Handle(&prepare_)}) {
            if (uv_is_closing(handle) == 0) {  // The program may have closed everything with uv_walk.
                ++closing_;
                uv_close(handle, OnClosed);
            }
        }
        if (closing_ == 0 && !halfClosed) {
            delete this;
        }
    }

private:
    template <class T>
    static uv_handle_t* Handle(T* handle) {
        return reinterpret_cast<uv_handle_t*>(handle);
    }

    // The prepare handle that was started last runs first, and the program's must run before we wait.
    static void MoveAhead(uv_handle_t* handle, void* ours) {
        if (handle->type == UV_PREPARE && handle != ours && uv_is_active(handle) != 0) {
            auto* prepare = reinterpret_cast<uv_prepare_t*>(handle);
            const uv_prepare_cb callback = prepare->prepare_cb;
            uv_prepare_stop(prepare);
            uv_prepare_start(prepare, callback);
        }
    }

    static void Wait(uv_prepare_t* prepare) {
        uv_idle_t* busy = &static_cast<UvWaiter*>(prepare->data)->idle_;
        uv_idle_stop(busy);
        const int timeout = uv_backend_timeout(prepare->loop);
        uv_idle_start(busy, [](uv_idle_t*) {});

        const Idle idle;
        LookedAtInput();
        if (timeout != 0) {
            pollfd backend{uv_backend_fd(prepare->loop), POLLIN, 0};
            poll(&backend, 1, timeout);
            uv_update_time(prepare->loop);
        }
    }

    static void OnClosed(uv_handle_t* handle) {
        if (auto* self = static_cast<UvWaiter*>(handle->data); --self->closing_ == 0) {
            delete self;
        }
    }

    uv_idle_t idle_{};
    uv_prepare_t prepare_{};
    int closing_ = 0;
};

}  // namespace detail

/// uv_run(loop, UV_RUN_DEFAULT), with each turn of the loop as a task, on a thread that is watched already.
/// A callback may call it for another loop. If it returns nonzero, after uv_stop, the loop must run once
/// more before uv_loop_close, as it must to close any handle.
inline int RunWatched(uv_loop_t* loop) {
    EndStartup();
    auto* waiter = new detail::UvWaiter(loop);
    int alive = 0;
    {
        const Dispatch task("libuv turn");
        alive = uv_run(loop, UV_RUN_DEFAULT);
    }
    LeftLoop();
    waiter->Close();
    return alive != 0 ? alive : uv_run(loop, UV_RUN_NOWAIT);
}

/// The same, and watches the calling thread meanwhile. Throws as Watchdog::WatchThisThread does.
inline int RunWatched(Watchdog& watchdog, uv_loop_t* loop) {
    const ThreadWatch watch = watchdog.WatchThisThread();
    return RunWatched(loop);
}

}  // namespace stackprinter
