// Checks every stack in the reports of fixtures/soak.py against that program's rule.
// usage: python_soak_check FOLDER
#include <filesystem>
#include <fstream>
#include <iostream>

#include "serialize/report_blob.h"

using namespace stackprinter::detail;

namespace {

struct Tally {
    uint64_t samples = 0;
    uint64_t inTree = 0;
    uint64_t running = 0;
    uint64_t frames = 0;
    uint64_t unnamed = 0;
    uint64_t lost = 0;
    uint64_t wrong = 0;
};

bool IsOfTree(const Frame& frame) {
    return frame.file.starts_with("thread-");
}

bool MayCall(const Frame* caller, const Frame& callee, int32_t tid) {
    if (caller == nullptr) {
        return callee.jitName == "<module>" || callee.jitName == "Thread._bootstrap";
    }
    if (!IsOfTree(callee)) {
        return !IsOfTree(*caller);
    }
    if (std::string(callee.file) != "thread-" + std::to_string(tid) + ".py" || callee.line > 9) {
        return false;
    }
    return IsOfTree(*caller) ? callee.jitName == caller->jitName + static_cast<char>('0' + caller->line - 2)
                             : callee.jitName == "n" && caller->jitName == "turn";
}

void Check(const ReportData& report, const Sample& sample, Tally& tally) {
    const Vector<uint32_t> stack = FramesOf(report, sample.stack);
    const Frame* caller = nullptr;
    std::string path;
    bool right = true;
    for (auto index = stack.rbegin(); index != stack.rend(); ++index) {
        const Frame& frame = report.frames[*index];
        if (frame.file.empty() && !frame.jitName.empty()) {
            tally.unnamed += sample.count;
            break;  // It is marked as unknown, so nothing follows from it.
        }
        if (!frame.file.empty()) {
            path.append(" ").append(frame.jitName).append(":").append(std::to_string(frame.line));
            right = right && MayCall(caller, frame, sample.tid);
            caller = &frame;
            tally.frames += sample.count;
        }
    }
    tally.samples += sample.count;
    if (caller != nullptr && IsOfTree(*caller)) {
        tally.inTree += sample.count;
        tally.running += sample.wait ? 0 : sample.count;
    }
    if (!right && ++tally.wrong <= 10) {
        std::cout << "impossible, in thread " << sample.tid << ":" << path << '\n';
    }
}

}  // namespace

int main(int argc, char** argv) try {
    Tally tally;
    for (const auto& entry : std::filesystem::directory_iterator(argc == 2 ? argv[1] : "")) {
        if (entry.path().extension() != ".spr") {
            continue;
        }
        std::ifstream file(entry.path(), std::ios::binary);
        const ReportData report = DecodeReport(file);
        tally.lost += report.lostSamples;
        for (const Sample& sample : report.samples) {
            if (sample.count > 0) {
                Check(report, sample, tally);
            }
        }
    }
    std::cout << tally.samples << " stacks, " << tally.inTree << " in the tree, " << tally.running
              << " of those running; " << tally.frames << " frames, " << tally.unnamed << " unnamed; "
              << tally.lost << " samples lost; " << tally.wrong << " impossible stacks\n";
    return tally.wrong == 0 && tally.running > 0 && tally.inTree > tally.samples / 2 ? 0 : 1;
} catch (const std::exception& error) {
    std::cout << error.what() << '\n';
    return 1;
}
