#include "export/frame_table.h"

#include "print/inert_text.h"

namespace stackprinter::detail {

uint32_t FrameTable::Add(const TimelineFrame& frame) {
    if (frame.serial == 0) {
        return AddEntry(frame);
    }
    const auto [number, added] = serials_.Add(frame.serial);
    if (added) {
        entryOfSerial_.push_back(AddEntry(frame));
    }
    return entryOfSerial_[number];
}

uint32_t FrameTable::AddEntry(const TimelineFrame& frame) {
    const uint32_t function = AddFunction(frame);
    const bool byLine = lines_ == Lines::kOfAll || frame.IsScript();
    const uint32_t line = byLine ? frame.line : 0;
    const auto [index, added] = entryNumbers_.Add({function, byLine ? AddText(frame.file) : 0, line});
    if (added) {
        entries_.push_back({function, Printable(frame.file), line});
    }
    return index;
}

uint32_t FrameTable::AddFunction(const TimelineFrame& frame) {
    const std::string_view module = frame.module != nullptr ? BaseName(frame.module->path) : "";
    const bool script = frame.IsScript();
    const auto [index, added] =
        functionNumbers_.Add({AddText(frame.name), AddText(script ? frame.file : module), script ? 1U : 0U});
    if (added) {
        functions_.push_back({Printable(frame.name), Printable(module), frame.origin == nullptr, script,
                              frame.own, frame.glue});
    }
    return index;
}

}  // namespace stackprinter::detail
