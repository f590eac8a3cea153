// Watches a Qt 6 program. Header-only, and needs no moc: link Qt6::Core yourself.
#pragma once

#include <QAbstractEventDispatcher>
#include <QCoreApplication>
#include <QMetaEnum>
#include <QStringEncoder>
#include <QThread>

#include <array>
#include <charconv>
#include <optional>
#include <string_view>

#include <stackprinter/watchdog.h>

namespace stackprinter {

template <class Application>
class WatchedApplication;

/// Makes each event of the calling thread a task, in a program whose application object is a
/// WatchedApplication. That has one for the main thread; make another in QThread::run, before exec().
class QtThreadWatch {
public:
    /// Watches the calling thread, and throws as Watchdog::WatchThisThread does.
    explicit QtThreadWatch(Watchdog& watchdog) : watch_(watchdog.WatchThisThread()) {
        const auto* dispatcher = QAbstractEventDispatcher::instance();
        QObject::connect(dispatcher, &QAbstractEventDispatcher::aboutToBlock, &receiver_,
                         [this] { OnLook(); });
        // processEvents() only says that it is awake, and shows by that that the program responds.
        QObject::connect(dispatcher, &QAbstractEventDispatcher::awake, &receiver_, [this] {
            OnLook();
            Resume();
        });
        looksBeforeTimers_ = dispatcher != nullptr && !dispatcher->inherits("QEventDispatcherGlib");
        Current() = this;
    }
    QtThreadWatch(const QtThreadWatch&) = delete;
    QtThreadWatch& operator=(const QtThreadWatch&) = delete;
    ~QtThreadWatch() {
        Current() = nullptr;
        LeftLoop();
    }

private:
    template <class Application>
    friend class WatchedApplication;

    /// "Class 'object name': EventType", in UTF-8, made without allocating.
    class ReceiverName {
    public:
        ReceiverName(const QObject& receiver, QEvent::Type type) {
            const std::string_view className = receiver.metaObject()->className();
            size_ = className.copy(text_.data(), kLongestClass);
            if (const QString name = receiver.objectName(); !name.isEmpty()) {
                text_[size_++] = ' ';
                text_[size_++] = '\'';
                QStringEncoder encoder(QStringEncoder::Utf8);
                char* end = encoder.appendToBuffer(&text_[size_], QStringView(name).left(kLongestObject));
                *end++ = '\'';
                size_ = static_cast<size_t>(end - text_.data());
            }
            const std::string_view event = EventName(type);
            if (event.empty()) {
                Append(": event ");
                size_ = static_cast<size_t>(
                    std::to_chars(&text_[size_], &text_.back(), static_cast<int>(type)).ptr - text_.data());
            } else if (className.substr(1) != event) {  // "QTimer" says it already.
                Append(": ");
                Append(event);
            }
        }
        std::string_view View() const { return {text_.data(), size_}; }

    private:
        static std::string_view EventName(QEvent::Type type) {
            using Names = std::array<std::string_view, 256>;
            static const Names names = [] {
                Names all{};
                const QMetaEnum types = QMetaEnum::fromType<QEvent::Type>();
                for (size_t value = 0; value < all.size(); ++value) {
                    const char* key = types.valueToKey(static_cast<int>(value));
                    all[value] = std::string_view(key != nullptr ? key : "").substr(0, kLongestEvent);
                }
                return all;
            }();
            return static_cast<size_t>(type) < names.size() ? names[static_cast<size_t>(type)] : "";
        }
        void Append(std::string_view part) { size_ += part.copy(&text_[size_], part.size()); }

        // More than a Task keeps, so that a name which is cut ends in "...".
        static constexpr size_t kLongestClass = 256;
        static constexpr size_t kLongestObject = 256;
        static constexpr size_t kLongestEvent = 48;

        std::array<char, kLongestClass + 3 * kLongestObject + kLongestEvent + 8> text_;
        size_t size_ = 0;
    };

    /// The delivery of one event. Those that a handler sends nest inside its own.
    class Delivery {
    public:
        Delivery(QtThreadWatch& watch, const QObject& receiver, QEvent::Type type)
            : watch_(watch), outer_(watch.innermost_) {
            if (outer_ == nullptr || loopLevel_ > outer_->loopLevel_) {
                watch_.Pause();  // A nested loop's event is timed on its own.
                watch_.BeforeLoopEvent(type);
            }
            task_.emplace(ReceiverName(receiver, type).View());
            watch_.innermost_ = this;
        }
        Delivery(const Delivery&) = delete;
        Delivery& operator=(const Delivery&) = delete;
        ~Delivery() {
            idle_.reset();
            task_.reset();
            watch_.innermost_ = outer_;
            // This event may have quit the nested loop, and not every dispatcher says that it woke.
            watch_.Resume();
        }

    private:
        friend class QtThreadWatch;

        QtThreadWatch& watch_;
        Delivery* const outer_;
        const int loopLevel_ = QThread::currentThread()->loopLevel();
        std::optional<Dispatch> task_;
        std::optional<Idle> idle_;
    };

    static QtThreadWatch*& Current() {
        static thread_local QtThreadWatch* current = nullptr;
        return current;
    }

    void OnLook() {
        Pause();
        LookedAtInput();
        pastPosted_ = false;
    }
    // Qt's own dispatcher sends the posted events, looks at input, and then serves sockets and timers. With
    // more events posted it gives no sign of that look.
    void BeforeLoopEvent(QEvent::Type type) {
        if (looksBeforeTimers_ && !pastPosted_ && (type == QEvent::Timer || type == QEvent::SockAct)) {
            LookedAtInput();
            pastPosted_ = true;
        }
    }
    void Pause() {
        if (innermost_ != nullptr && !innermost_->idle_) {
            innermost_->idle_.emplace();
        }
    }
    void Resume() {
        if (innermost_ != nullptr) {
            innermost_->idle_.reset();
        }
    }

    ThreadWatch watch_;
    Delivery* innermost_ = nullptr;
    bool looksBeforeTimers_ = false;
    bool pastPosted_ = false;
    QObject receiver_;  // Ends the connections.
};

/// QCoreApplication, QGuiApplication, QApplication or a class of yours, with its thread watched. Each event
/// is a task, named by its receiver's class and object name, and its type.
template <class Application = QCoreApplication>
class WatchedApplication : public Application {
public:
    WatchedApplication(Watchdog& watchdog, int& argc, char** argv)
        : Application(argc, argv), watch_(watchdog) {
        QObject::connect(this, &QCoreApplication::aboutToQuit, LeftLoop);
    }

    bool notify(QObject* receiver, QEvent* event) override {
        std::optional<QtThreadWatch::Delivery> delivery;
        if (QtThreadWatch* watch = QtThreadWatch::Current();
            watch != nullptr && receiver != nullptr && event != nullptr) {
            delivery.emplace(*watch, *receiver, event->type());
        }
        return Application::notify(receiver, event);
    }

private:
    QtThreadWatch watch_;
};

}  // namespace stackprinter
