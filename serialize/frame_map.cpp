#include "serialize/frame_map.h"

#include <fmt/format.h>

#include <boost/container/static_vector.hpp>
#include <istream>
#include <limits>
#include <ostream>

#include "core/text.h"

namespace stackprinter::detail {
namespace {

constexpr size_t kFrameTextChunk = size_t{64} << 10;

void AppendFrameText(const SampledFrame& frame, std::string& text) {
    fmt::format_to(std::back_inserter(text), "{} {} {} {} {:d} {}", frame.indent, frame.count, frame.level,
                   frame.pc, frame.isLeaf, frame.timestamps.size());
    for (const uint64_t time : frame.timestamps) {
        fmt::format_to(std::back_inserter(text), " {}", time);
    }
}

void FlushFrameText(std::string& text, std::ostream& out) {
    out.width(0);
    out.write(text.data(), std::ssize(text));
    text.clear();
}

class NumberReader {
public:
    explicit NumberReader(std::istream& in) : in_(in) {
        if (!std::istream::sentry(in, true)) {
            throw FormatError("the frame map cannot be read");
        }
    }

    template <class T>
    T Next(std::string_view what, T max = std::numeric_limits<T>::max()) {
        const std::string_view word = NextWord();
        if (word.empty()) {
            Fail(fmt::format("it ends where {} should be", what));
        }
        const auto value = word.size() < word_.capacity() ? ParseNumber<T>(word) : std::nullopt;
        if (!value || *value > max) {
            Fail(fmt::format("{} must be a number from {} to {}, not \"{}\"", what,
                             std::numeric_limits<T>::min(), max, word));
        }
        return *value;
    }

    SampledFrame NextFrame() {
        SampledFrame frame;
        frame.indent = Next<uint32_t>("an indent");
        frame.count = Next<int32_t>("a count");
        frame.level = Next<uint32_t>("a level");
        frame.pc = Next<uintptr_t>("a pc");
        frame.isLeaf = Next<uint32_t>("a leaf flag", 1) == 1;
        for (auto left = Next<uint32_t>("a timestamp count"); left > 0; --left) {
            frame.timestamps.push_back(Next<uint64_t>("a timestamp"));
        }
        return frame;
    }

    [[noreturn]] void Fail(std::string_view cause) const {
        throw FormatError(fmt::format("bad frame map, line {}: {}", line_, cause));
    }

private:
    static bool IsBlank(int c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

    std::string_view NextWord() {
        constexpr int kEnd = std::istream::traits_type::eof();
        std::streambuf& buffer = *in_.rdbuf();
        int c = buffer.sgetc();
        for (; IsBlank(c); c = buffer.snextc()) {
            line_ += c == '\n' ? 1 : 0;
        }
        word_.clear();
        for (; c != kEnd && !IsBlank(c) && word_.size() < word_.capacity(); c = buffer.snextc()) {
            word_.push_back(static_cast<char>(c));
        }
        if (c == kEnd) {
            in_.setstate(std::ios::eofbit);
        }
        const std::string_view word(word_.data(), word_.size());
        return line_ == 1 ? WithoutByteOrderMark(word) : word;
    }

    std::istream& in_;
    boost::container::static_vector<char, 32> word_;  // The longest number has 20 digits.
    uint64_t line_ = 1;
};

}  // namespace

void WriteSampledFrame(const SampledFrame& frame, std::ostream& out) {
    std::string text;
    AppendFrameText(frame, text);
    FlushFrameText(text, out);
}

void WriteFrameMap(const FrameMap& frameMap, std::ostream& out) {
    std::string text = fmt::format("{}\n", frameMap.size());
    for (const auto& [tid, frames] : frameMap) {
        text += fmt::format("{} {}", tid, frames.size());
        for (const SampledFrame& frame : frames) {
            text += ' ';
            AppendFrameText(frame, text);
            if (text.size() >= kFrameTextChunk) {
                FlushFrameText(text, out);
            }
        }
        text += '\n';
    }
    FlushFrameText(text, out);
}

SampledFrame ReadSampledFrame(std::istream& in) {
    return NumberReader(in).NextFrame();
}

FrameMap ReadFrameMap(std::istream& in) {
    NumberReader reader(in);
    FrameMap frameMap;
    for (auto threads = reader.Next<uint32_t>("the thread count"); threads > 0; --threads) {
        const int tid = reader.Next<int>("a tid");
        const auto [entry, isNew] = frameMap.try_emplace(tid);
        if (!isNew) {
            reader.Fail(fmt::format("thread {} appears twice", tid));
        }
        std::vector<SampledFrame>& frames = entry->second;
        for (const auto count = reader.Next<uint32_t>("a frame count"); frames.size() < count;) {
            SampledFrame frame = reader.NextFrame();
            const std::string_view problem = FrameProblem(frame, frames.empty() ? nullptr : &frames.back());
            if (!problem.empty()) {
                reader.Fail(fmt::format("frame {} of thread {}: {}", frames.size() + 1, tid, problem));
            }
            frames.push_back(std::move(frame));
        }
    }
    return frameMap;
}

}  // namespace stackprinter::detail
