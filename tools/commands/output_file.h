#pragma once

#include <filesystem>
#include <fstream>
#include <string>

namespace stackprinter::detail {

/// A file that replaces its target only once it is whole. Pipes and devices are written in place. Only one
/// may be open at a time. Throws std::runtime_error.
class OutputFile {
public:
    explicit OutputFile(std::string path);
    OutputFile(const OutputFile&) = delete;
    OutputFile& operator=(const OutputFile&) = delete;
    ~OutputFile();

    std::ostream& Stream() { return out_; }
    void Commit();

private:
    void Check(bool worked) const;

    std::string name_;
    std::filesystem::path target_;
    std::string draft_;
    std::ofstream out_;
};

}  // namespace stackprinter::detail
