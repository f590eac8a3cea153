#include "export/gzip_writer.h"

#include <array>
#include <new>
#include <ostream>

namespace stackprinter::detail {

GzipWriter::GzipWriter(std::ostream& out) : out_(out) {
    constexpr int kGzipWindowBits = MAX_WBITS + 16;
    constexpr int kDefaultMemoryLevel = 8;
    // At the default level, compressing would be most of an export's work.
    if (deflateInit2(&stream_, Z_BEST_SPEED, Z_DEFLATED, kGzipWindowBits, kDefaultMemoryLevel,
                     Z_DEFAULT_STRATEGY) != Z_OK) {
        throw std::bad_alloc();
    }
}

GzipWriter::~GzipWriter() {
    deflateEnd(&stream_);
}

void GzipWriter::Write(std::string_view bytes) {
    Deflate(bytes, Z_NO_FLUSH);
}

void GzipWriter::Finish() {
    Deflate({}, Z_FINISH);
}

void GzipWriter::Deflate(std::string_view bytes, int flush) {
    stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
    stream_.avail_in = static_cast<uInt>(bytes.size());
    std::array<char, 16384> buffer;
    do {
        stream_.next_out = reinterpret_cast<Bytef*>(buffer.data());
        stream_.avail_out = buffer.size();
        deflate(&stream_, flush);  // With valid arguments it cannot fail.
        out_.write(buffer.data(), static_cast<std::streamsize>(buffer.size() - stream_.avail_out));
    } while (stream_.avail_out == 0);
}

}  // namespace stackprinter::detail
