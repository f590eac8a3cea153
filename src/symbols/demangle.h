#pragma once

#include <string>

namespace stackprinter::detail {

/// A C++ or Rust symbol as the source would write it; any other name unchanged. Rust's lose the hashes that
/// differ between builds. The C++ library refuses a name of over 1,024 bytes, so that stays as it is too.
std::string Demangle(const char* name);

/// The form of libiberty's demanglers that needs no memory of its own.
using Demangler = int(const char* name, int options, void (*append)(const char*, size_t, void*), void* text);

/// Empty if it refuses the name, or makes more than a megabyte of it.
std::string DemangleWith(Demangler* demangler, const char* name, int options);

}  // namespace stackprinter::detail
