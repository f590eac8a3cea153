// Carries open files from one of our threads to its successor.
//
// A thread's private descriptor table ends with it, and what it had open in /proc may be beyond the reach of
// the next. So the files wait in the queue of a socket, which is the one descriptor that the program's table
// holds meanwhile. Each step may fail, and then the files are merely lost.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include "os/kept_file.h"

namespace stackprinter::detail {

/// One thread at a time may use it, in the order of the methods. Never calls malloc.
class FileStash {
public:
    FileStash() = default;
    FileStash(const FileStash&) = delete;
    FileStash& operator=(const FileStash&) = delete;
    ~FileStash() { CloseSocket(); }

    // A thread of the program.
    void OpenSocket();

    // The thread that leaves.
    void Put(KeptFile& file);
    void Send();

    // A thread of the program, which then starts the successor with this descriptor, and closes its own.
    /// -1 if there is none, or if the program has closed it.
    int Socket();
    void CloseSocket();

    // The successor.
    /// `socket` is its own descriptor for the socket, and may be closed.
    void Receive(const File& socket);
    /// Closed if no such file came.
    File Take(const String& path);
    /// Closes what nobody has taken.
    void Clear() { files_.clear(); }

private:
    File socket_;
    FileIdentity socketIdentity_;
    sockaddr_un address_{};
    socklen_t addressSize_ = 0;
    Map<FileIdentity, String> sent_;  ///< Anyone can send to the socket, so only these are accepted.
    Map<String, File> files_;
};

}  // namespace stackprinter::detail
