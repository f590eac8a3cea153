// Watches a GLib main context, and so a GTK program. Header-only: link glib-2.0 yourself.
#pragma once

#include <glib.h>

#include <optional>

#include <stackprinter/watchdog.h>

namespace stackprinter {

/// While it lives, the time between the context's polls is a task, in nested loops too. Make and destroy
/// it on the thread that runs the context. What that thread does after the loop has quit
/// counts as well, so let it end with the loop.
class GlibWatch {
public:
    /// Watches the calling thread too, and throws as Watchdog::WatchThisThread does. A null context is the
    /// global default one.
    explicit GlibWatch(Watchdog& watchdog, GMainContext* context = nullptr)
        : watch_(watchdog.WatchThisThread()) {
        Attach(context);
    }
    /// For a thread that is watched already.
    explicit GlibWatch(GMainContext* context = nullptr) { Attach(context); }
    GlibWatch(const GlibWatch&) = delete;
    GlibWatch& operator=(const GlibWatch&) = delete;
    ~GlibWatch() {
        if (g_main_context_get_poll_func(context_) == Poll) {
            g_main_context_set_poll_func(context_, poll_);
        }
        g_main_context_unref(context_);
        Current() = outer_;
        task_.reset();
        LeftLoop();
    }

private:
    static constexpr std::string_view kName = "GLib dispatch";

    // A poll function has no argument of its own.
    static GlibWatch*& Current() {
        static thread_local GlibWatch* current = nullptr;
        return current;
    }

    void Attach(GMainContext* context) {
        context_ = g_main_context_ref(context != nullptr ? context : g_main_context_default());
        poll_ = g_main_context_get_poll_func(context_);
        g_main_context_set_poll_func(context_, Poll);
        Current() = this;
    }

    static gint Poll(GPollFD* descriptors, guint count, gint timeout) {
        GlibWatch* self = Current();
        if (self == nullptr) {  // Another thread runs the context for now.
            return g_poll(descriptors, count, timeout);
        }
        if (!self->task_) {
            EndStartup();
        }
        gint ready = 0;
        {
            const Idle idle;
            LookedAtInput();
            ready = (self->poll_ != Poll ? self->poll_ : g_poll)(descriptors, count, timeout);
        }
        // Not before the first poll, so that start-up does not count.
        if (!self->task_) {
            self->task_.emplace(kName);
        }
        self->task_->KeepOpen(kName);
        return ready;
    }

    ThreadWatch watch_;
    GlibWatch* outer_ = Current();
    GMainContext* context_ = nullptr;
    GPollFunc poll_ = nullptr;
    std::optional<Dispatch> task_;
};

}  // namespace stackprinter
