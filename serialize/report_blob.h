// The `*.spr` blob. docs/formats.md gives the layout.
#pragma once

#include <iosfwd>

#include "core/report_data.h"
#include "serialize/envelope.h"

namespace stackprinter::detail {

/// The recorder's own limits keep a report under a quarter of this payload limit.
inline constexpr Envelope kReportEnvelope{"\x89SPR\r\n\x1a\n", 2, 64U << 20, "report"};

/// Never calls malloc. A report from a newer version is written as it was read, unless it has been changed.
String EncodeReport(const ReportData& report);

/// Reads one blob, and validates it. What a newer version added is skipped, with a note. Throws FormatError.
ReportData DecodeReport(std::istream& in);

/// Throws FormatError unless every index is in range, every sample's thread is listed, no stack is deeper
/// than kMaxReportFrames, and times and counts can be summed without overflow.
void ValidateReport(const ReportData& report);

}  // namespace stackprinter::detail
