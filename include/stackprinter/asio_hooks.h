// Makes each Boost.Asio handler a task, through Asio's handler tracking. Asio itself includes this file
// when the program is compiled with
//
//     -DBOOST_ASIO_CUSTOM_HANDLER_TRACKING='<stackprinter/asio_hooks.h>'
//
// That changes the layout of Asio's operations, so every file that includes Asio needs the flag.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include <stackprinter/watchdog.h>

#define STACKPRINTER_ASIO_HOOKS 1

namespace stackprinter::detail {

/// A base of every Asio operation. Asio passes string literals.
struct AsioOperation {
    const char* stackprinterObject = "asio";
    const char* stackprinterOperation = "handler";
    Origin stackprinterOrigin;
};

/// How many descriptors the calling thread's last look at input found ready, less the handlers run since.
inline unsigned& AsioReadyCount() {
    static thread_local unsigned count = 0;
    return count;
}

inline void OnAsioDescriptorReady() {
    LookedAtInputUnlessQueued({});
    ++AsioReadyCount();
}

template <class Context, class Handle>
[[gnu::always_inline]] inline void NameAsioOperation(Context& /*context*/, AsioOperation& operation,
                                                     const char* object, void* /*address*/, Handle /*handle*/,
                                                     const char* name) {
    // Any other operation waits for its timer or descriptor, which is no time in the queue.
    const std::string_view call = name;
    const bool queued = call == "execute" || call == "post" || call == "defer" || call == "dispatch";
    const Origin origin = Origin::Here();
    operation = {object, name, queued ? origin : origin.Untimed()};
}

/// Asio frees the operation before it calls the handler, so the names are copied first.
class AsioCompletion {
public:
    explicit AsioCompletion(const AsioOperation& operation) : operation_(operation) {}

    void Begin() {
        constexpr size_t kLongestPart = 47;  // Asio's longest has 32 characters.
        std::array<char, 2 * kLongestPart + 1> name;
        size_t size = std::string_view(operation_.stackprinterObject).copy(name.data(), kLongestPart);
        name[size++] = '.';
        size += std::string_view(operation_.stackprinterOperation).copy(&name[size], kLongestPart);
        // Asio looks at input after the handlers that were queued when it last did, and then queues those of
        // the descriptors that it found ready. It does not say when it looks and finds only timers.
        const Origin& origin = operation_.stackprinterOrigin;
        const bool ofDescriptor =
            origin.Value().time == 0 && std::string_view(operation_.stackprinterOperation) != "async_wait";
        if (ofDescriptor && AsioReadyCount() > 0) {
            --AsioReadyCount();
        } else {
            AsioReadyCount() = origin.Value().time != 0 ? AsioReadyCount() : 0;
            LookedAtInputUnlessQueued(origin);
        }
        task_.emplace(std::string_view(name.data(), size), origin);
    }
    void End() { task_.reset(); }

private:
    AsioOperation operation_;
    std::optional<Dispatch> task_;
};

}  // namespace stackprinter::detail

// NOLINTBEGIN(bugprone-macro-parentheses): Asio passes each argument list in its own parentheses.
#define BOOST_ASIO_INHERIT_TRACKED_HANDLER : public ::stackprinter::detail::AsioOperation
#define BOOST_ASIO_ALSO_INHERIT_TRACKED_HANDLER , public ::stackprinter::detail::AsioOperation
#define BOOST_ASIO_HANDLER_CREATION(args) ::stackprinter::detail::NameAsioOperation args
#define BOOST_ASIO_HANDLER_COMPLETION(args) ::stackprinter::detail::AsioCompletion stackprinterCompletion args
// NOLINTEND(bugprone-macro-parentheses)
#define BOOST_ASIO_HANDLER_INVOCATION_BEGIN(args) stackprinterCompletion.Begin()
#define BOOST_ASIO_HANDLER_INVOCATION_END stackprinterCompletion.End()

#define BOOST_ASIO_HANDLER_TRACKING_INIT (void)0
#define BOOST_ASIO_HANDLER_LOCATION(args) (void)0
#define BOOST_ASIO_HANDLER_OPERATION(args) (void)0
#define BOOST_ASIO_HANDLER_REACTOR_REGISTRATION(args) (void)0
#define BOOST_ASIO_HANDLER_REACTOR_DEREGISTRATION(args) (void)0
#define BOOST_ASIO_HANDLER_REACTOR_READ_EVENT 1
#define BOOST_ASIO_HANDLER_REACTOR_WRITE_EVENT 2
#define BOOST_ASIO_HANDLER_REACTOR_ERROR_EVENT 4
#define BOOST_ASIO_HANDLER_REACTOR_EVENTS(args) ::stackprinter::detail::OnAsioDescriptorReady()
#define BOOST_ASIO_HANDLER_REACTOR_OPERATION(args) (void)0
