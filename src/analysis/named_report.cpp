#include "analysis/named_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "analysis/function_names.h"
#include "analysis/ownership.h"
#include "analysis/runtime_frames.h"

namespace stackprinter::detail {
namespace {

std::string LabelOf(const NamedFunction& function, const Frame& frame) {
    const std::string_view name = WithoutCloneSuffix(function.name);
    if (!name.empty()) {
        return std::string(name);
    }
    const uint64_t start = frame.functionStart != 0 ? frame.functionStart : frame.address;
    return function.module != nullptr ? fmt::format("{}+{:#x}", BaseName(function.module->path), start)
                                      : fmt::format("[unknown {:#x}]", start);
}

}  // namespace

uint64_t SampleCount(const ReportData& report) {
    uint64_t count = 0;
    for (const Sample& sample : report.samples) {
        count += sample.tid == report.Stalled().tid ? sample.count : 0;
    }
    return count;
}

std::string_view BaseName(std::string_view path) {
    return path.substr(path.rfind('/') + 1);
}

NamedReport::NamedReport(const ReportData& report, Symbolizer& symbolizer, const FunctionFilter& hide,
                         const OwnerFilter& own)
    : data(report) {
    std::map<std::pair<const Module*, std::string>, uint32_t> known;
    for (const Frame& frame : data.frames) {
        firstFrames_.push_back(static_cast<uint32_t>(frames.size()));
        const Module* module = frame.module ? &data.modules[*frame.module] : nullptr;
        std::vector<Symbol> symbols;
        if (module != nullptr) {
            symbols = symbolizer.Resolve(*module, frame.address);
        }
        if (symbols.empty()) {
            symbols.push_back({std::string(frame.jitName)});
        }
        for (Symbol& symbol : symbols) {
            NamedFunction function{std::move(symbol.function), {}, module, frame.functionStart};
            function.label = LabelOf(function, frame);
            const std::string_view header = RuntimeHeaderOf(symbol);
            std::string key = function.label;
            const bool librarySource = IsLibrarySource(symbol.file);
            // A bare name such as "operator()" may be the program's in one place and a library's in another.
            if (symbol.inlined && (librarySource || !header.empty()) && key.find("::") == std::string::npos) {
                key.append(1, '\0').append(BaseName(symbol.file));
            }
            const auto [entry, added] =
                known.try_emplace({module, std::move(key)}, static_cast<uint32_t>(functions.size()));
            if (added) {
                MarkRuntime(function, header);
                function.library =
                    librarySource || (module != nullptr && IsLibraryModule(module->path, data.executable));
                if (const std::optional<bool> chosen = own ? own(function, symbol.file) : std::nullopt) {
                    function.library = !*chosen;
                }
                function.hidden = hide && hide(function);
                functions.push_back(std::move(function));
            }
            frames.push_back({entry->second, &frame, std::move(symbol.file), symbol.line, symbol.inlined});
        }
    }
    firstFrames_.push_back(static_cast<uint32_t>(frames.size()));
}

std::span<const NamedFrame> NamedReport::Expand(uint32_t frame) const {
    return std::span(frames).subspan(firstFrames_[frame], firstFrames_[frame + 1] - firstFrames_[frame]);
}

const NamedFrame& NamedReport::SiteOf(uint32_t frame) const {
    const std::span<const NamedFrame> calls = Expand(frame);
    const auto own = std::ranges::find_if(
        calls, [this](const NamedFrame& call) { return FunctionOf(call).Own() && !FunctionOf(call).hidden; });
    return own != calls.end() ? *own : calls.back();
}

const NamedFrame* NamedReport::PlaceIn(StackId stack) const {
    const std::vector<uint32_t> calls = Stack(stack);
    const auto own =
        std::ranges::find_if(calls, [this](uint32_t call) { return FunctionOf(frames[call]).Own(); });
    return calls.empty() ? nullptr : &frames[own != calls.end() ? *own : calls.front()];
}

std::vector<uint32_t> NamedReport::Stack(StackId stack) const {
    const Vector<uint32_t> origins = FramesOf(data, stack);
    std::vector<uint32_t> result;
    for (const uint32_t origin : origins) {
        for (uint32_t frame = firstFrames_[origin]; frame < firstFrames_[origin + 1]; ++frame) {
            if (!FunctionOf(frames[frame]).hidden) {
                result.push_back(frame);
            }
        }
    }
    if (result.empty() && !origins.empty()) {
        result.push_back(firstFrames_[origins.back() + 1] - 1);
    }
    return result;
}

}  // namespace stackprinter::detail
