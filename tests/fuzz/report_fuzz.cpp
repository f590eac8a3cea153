// A report blob, as it is and with its header mended. Whatever reads must also print, and encode the same.
#include <cstdlib>
#include <sstream>

#include "print/report_json.h"
#include "print/report_text.h"
#include "serialize/report_blob.h"
#include "support/fuzz_input.h"

using namespace stackprinter::detail;

namespace {

void ReadPrintAndWrite(std::istream& in) {
    const ReportData report = DecodeReport(in);
    testing::NoSymbols noSymbols;
    const NamedReport named(report, noSymbols);
    std::istringstream again{std::string(EncodeReport(report))};
    if (ReportText(named).empty() || ReportJson(named).empty() || DecodeReport(again) != report) {
        std::abort();
    }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
    for (Envelope envelope = kReportEnvelope; envelope.version > 0; --envelope.version) {
        testing::WithEachEnvelope(envelope, bytes, size, ReadPrintAndWrite);
    }
    return 0;
}
