// libdw sorts the rows by address, and forgets which sequence each is from. But each sequence has a row
// that ends it, so those count the folded functions. And a function's rows lie at or after its first line,
// nearer to it than another function's.
#include "debuginfo/folded_lines.h"

#include <algorithm>
#include <boost/iterator/counting_iterator.hpp>
#include <cstring>

namespace stackprinter::detail {
namespace {

struct LineRow {
    Dwarf_Line* handle = nullptr;
    Dwarf_Addr address = 0;
    int line = 0;
    bool endsSequence = false;
};

class LineRows {
public:
    explicit LineRows(Dwarf_Die& unit) {
        if (dwarf_getsrclines(&unit, &lines_, &count_) != 0) {
            count_ = 0;
        }
    }

    LineRow At(size_t index) const {
        LineRow row{dwarf_onesrcline(lines_, index)};
        dwarf_lineaddr(row.handle, &row.address);
        dwarf_lineno(row.handle, &row.line);
        dwarf_lineendsequence(row.handle, &row.endsSequence);
        return row;
    }

    size_t CountUpTo(uint64_t address) const {
        using Index = boost::counting_iterator<size_t>;
        return *std::partition_point(Index(0), Index(count_),
                                     [&](size_t index) { return At(index).address <= address; });
    }

    size_t SequencesEndingAt(uint64_t address) const {
        size_t sequences = 0;
        for (size_t index = CountUpTo(address); index > 0 && At(index - 1).address == address; --index) {
            sequences += At(index - 1).endsSequence ? 1U : 0U;
        }
        return sequences;
    }

private:
    Dwarf_Lines* lines_ = nullptr;
    size_t count_ = 0;
};

}  // namespace

Dwarf_Line* RowDespiteFolding(Dwarf_Die& unit, Dwarf_Die& scope, Dwarf_Die& function, uint64_t address,
                              Dwarf_Line* row) {
    const LineRows rows(unit);
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    int firstLine = 0;
    if (dwarf_lowpc(&function, &start) != 0 || dwarf_highpc(&function, &end) != 0 ||
        rows.SequencesEndingAt(end) < 2 || dwarf_decl_line(&scope, &firstLine) != 0) {
        return row;
    }
    const char* file = dwarf_decl_file(&scope);
    LineRow best;
    for (size_t index = rows.CountUpTo(address); index > 0; --index) {
        const LineRow candidate = rows.At(index - 1);
        if (candidate.address < std::max(start, best.address)) {
            break;
        }
        const char* source = dwarf_linesrc(candidate.handle, nullptr, nullptr);
        const bool inFile = file == nullptr || (source != nullptr && std::strcmp(source, file) == 0);
        if (inFile && !candidate.endsSequence && candidate.line >= firstLine &&
            (best.handle == nullptr || candidate.line < best.line)) {
            best = candidate;
        }
    }
    return best.handle;
}

}  // namespace stackprinter::detail
