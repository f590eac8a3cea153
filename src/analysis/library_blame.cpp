#include "analysis/library_blame.h"

#include <algorithm>

#include "analysis/function_names.h"
#include "analysis/script_frames.h"

namespace stackprinter::detail {
namespace {

/// A loop shows in the first few calls. Deeper down, such words are a library's inner workings.
constexpr size_t kCallsIntoLoop = 4;
constexpr double kShareOfWorkingLibrary = 0.8;

/// A stack does not show where its task began, so a loop is told from any other call by its name.
bool IsNamedAsLoop(const NamedFunction& function) {
    const std::string name = BriefName(WithoutCloneSuffix(function.name));
    const auto has = [&name](std::string_view word) { return name.find(word) != std::string::npos; };
    return has("loop") || has("Loop") || has("dispatch") || name.ends_with("_run") ||
           name.ends_with("::run") || name.ends_with("_main") || name.ends_with("Application::exec");
}

/// "libpango" for "/usr/lib/libpango-1.0.so.0", which holds across its versions. Empty for the program's own.
std::string_view LibraryOf(const NamedFunction& function) {
    const std::string_view file =
        function.library && function.module != nullptr ? BaseName(function.module->path) : "";
    return file.substr(0, file.find_first_of("-."));
}

}  // namespace

bool OnlyRunsLoop(const NamedReport& report, std::span<const NamedFrame* const> path) {
    const auto isOwn = [&report](const NamedFrame* frame) { return report.FunctionOf(*frame).Own(); };
    const std::span rest(std::ranges::find_if_not(path, isOwn), path.end());
    if (std::ranges::any_of(rest, isOwn)) {
        return false;
    }
    return rest.size() == path.size() ||
           std::ranges::any_of(
               rest,
               [&report](const NamedFrame* frame) { return RunsScriptLoop(report.FunctionOf(*frame)); }) ||
           std::ranges::any_of(
               rest.first(std::min(rest.size(), kCallsIntoLoop)),
               [&report](const NamedFrame* frame) { return IsNamedAsLoop(report.FunctionOf(*frame)); });
}

std::string WorkingLibrary(const NamedReport& report, const FunctionTree& tree) {
    const auto libraryAt = [&](uint32_t node) {
        return LibraryOf(report.FunctionOf(*tree.nodes[node].frame));
    };
    // A library that is named after one of its callers, as libpangocairo is, counts as a part of that one.
    std::vector<std::string_view> libraries;
    for (const uint32_t node : tree.PathTo(tree.HeaviestLeaf())) {
        const std::string_view library = libraryAt(node);
        if (!library.empty() && std::ranges::none_of(libraries, [library](std::string_view outer) {
                return library.starts_with(outer);
            })) {
            libraries.push_back(library);
        }
    }
    const Nanos sampled = tree.nodes.front().total - tree.nodes.front().self;
    for (auto library = libraries.rbegin(); library != libraries.rend(); ++library) {
        std::vector<bool> inside(tree.nodes.size());
        Nanos time{};
        for (uint32_t node = 1; node < inside.size(); ++node) {
            inside[node] = inside[tree.nodes[node].parent] || libraryAt(node).starts_with(*library);
            time += inside[node] ? tree.nodes[node].self : Nanos(0);
        }
        if (time >= sampled * kShareOfWorkingLibrary) {
            return std::string(*library);
        }
    }
    return {};
}

}  // namespace stackprinter::detail
