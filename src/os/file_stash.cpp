#include "os/file_stash.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstring>

namespace stackprinter::detail {
namespace {

constexpr size_t kFilesPerMessage = 253;  // The kernel's limit.

// One byte, and room for descriptors.
struct FileMessage {
    FileMessage() = default;
    FileMessage(const FileMessage&) = delete;
    FileMessage& operator=(const FileMessage&) = delete;

    char byte = 0;
    iovec data{&byte, 1};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(kFilesPerMessage * sizeof(int))> control{};
    msghdr header{
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};

    cmsghdr& Rights() { return *reinterpret_cast<cmsghdr*>(control.data()); }
    char* Slot(size_t index) { return control.data() + CMSG_LEN(index * sizeof(int)); }
};

File DatagramSocket() {
    return File(syscall(SYS_socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

}  // namespace

void FileStash::OpenSocket() {
    CloseSocket();
    sent_.clear();
    socket_ = DatagramSocket();
    socketIdentity_ = FileIdentity::Of(socket_);
    address_ = {.sun_family = AF_UNIX};
    addressSize_ = sizeof address_;
    // An address of no more than the family has the kernel choose an abstract name.
    if (syscall(SYS_bind, socket_.Descriptor(), &address_, sizeof address_.sun_family) != 0 ||
        syscall(SYS_getsockname, socket_.Descriptor(), &address_, &addressSize_) != 0) {
        CloseSocket();
    }
}

void FileStash::Put(KeptFile& file) {
    if (File taken = file.Take()) {
        files_[file.Path()] = std::move(taken);
    }
}

void FileStash::Send() {
    const Map<String, File> files = std::exchange(files_, {});
    const File sender = socket_ && !files.empty() ? DatagramSocket() : File();
    for (auto next = files.begin(); sender && next != files.end();) {
        FileMessage message;
        size_t count = 0;
        for (; count < kFilesPerMessage && next != files.end(); ++count, ++next) {
            const int descriptor = next->second.Descriptor();
            std::memcpy(message.Slot(count), &descriptor, sizeof descriptor);
            sent_[FileIdentity::Of(next->second)] = next->first;
        }
        message.Rights() = {CMSG_LEN(count * sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
        message.header.msg_controllen = CMSG_SPACE(count * sizeof(int));
        message.header.msg_name = &address_;
        message.header.msg_namelen = addressSize_;
        syscall(SYS_sendmsg, sender.Descriptor(), &message.header, MSG_NOSIGNAL);
    }
}

int FileStash::Socket() {
    if (socket_ && FileIdentity::Of(socket_) != socketIdentity_) {
        socket_.Release();
    }
    return socket_.Descriptor();
}

void FileStash::CloseSocket() {
    Socket();
    socket_ = File();
}

void FileStash::Receive(const File& socket) {
    if (!socket) {
        return;
    }
    syscall(SYS_shutdown, socket.Descriptor(),
            SHUT_RD);  // What is queued can still be read, and nothing can be added.
    for (;;) {
        FileMessage message;
        if (syscall(SYS_recvmsg, socket.Descriptor(), &message.header, MSG_CMSG_CLOEXEC) <= 0) {
            return;
        }
        const size_t bytes = message.Rights().cmsg_type == SCM_RIGHTS ? message.Rights().cmsg_len : 0;
        for (size_t index = 0; CMSG_LEN((index + 1) * sizeof(int)) <= bytes; ++index) {
            int descriptor = -1;
            std::memcpy(&descriptor, message.Slot(index), sizeof descriptor);
            File file(descriptor);
            if (const auto known = sent_.find(FileIdentity::Of(file)); known != sent_.end()) {
                files_[known->second] = std::move(file);
            }
        }
    }
}

File FileStash::Take(const String& path) {
    auto entry = files_.extract(path);
    return entry ? std::move(entry.mapped()) : File();
}

}  // namespace stackprinter::detail
