// Shorter forms of demangled names. Any other text passes through safely.
#pragma once

#include <string>
#include <string_view>

namespace stackprinter::detail {

/// Without the " [clone .isra.0]" or ".cold" by which a compiler marks a part or copy of a function.
std::string_view WithoutCloneSuffix(std::string_view name);

/// The same whether or not the function was inlined, as far as that can be told: g++ records no parameters
/// for an inlined function with internal linkage.
std::string StableName(std::string_view name);

/// Only the qualified name, of one that has no clone suffix: "void ns::Sort<int>(int*) const" gives
/// "ns::Sort", and Rust's
/// "<db::Store<T> as db::Flush>::flush" gives "db::Store::flush".
std::string BriefName(std::string_view name);

/// Without anonymous namespaces and ABI tags. If it is long, template arguments give way to "<...>", and
/// then parameters to "(...)".
std::string ShortName(std::string_view name);

/// Whether a path starts with the name of a crate of Rust's standard library. C++ may use those names too.
bool IsInRustStd(std::string_view path);

}  // namespace stackprinter::detail
