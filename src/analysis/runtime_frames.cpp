#include "analysis/runtime_frames.h"

#include <algorithm>
#include <initializer_list>

#include "analysis/function_names.h"

namespace stackprinter::detail {
namespace {

/// A pattern is a whole text or, if it ends in '*', a prefix.
bool IsOneOf(std::string_view text, std::initializer_list<std::string_view> patterns) {
    return std::any_of(patterns.begin(), patterns.end(), [text](std::string_view pattern) {
        return pattern.back() == '*' ? text.starts_with(pattern.substr(0, pattern.size() - 1))
                                     : text == pattern;
    });
}

bool IsRuntimeModule(std::string_view file) {
    return IsOneOf(
        file, {"[vdso]", "ld-linux*", "libc.so*", "libm.so*", "libpthread.so*", "librt.so*", "libstdc++.so*",
               "libc++.so*", "libc++abi.so*", "libgcc_s.so*", "libasan.so*", "libtsan.so*"});
}

bool IsInvoker(std::string_view name) {
    return IsOneOf(name, {"std::_Function_handler::_M_invoke", "std::function::operator()", "std::invoke",
                          "std::__invoke*", "std::_Bind*", "std::_Mem_fn*", "std::thread::_Invoker::*",
                          "std::thread::_State_impl::*", "execute_native_thread_routine",
                          "std::__1::__invoke*", "std::__1::__function::*", "std::__1::function::operator()",
                          "std::__1::__thread_proxy", "std::__1::__thread_execute"});
}

bool IsStartUpOrTrampoline(std::string_view name) {
    return name.ends_with("@plt") ||
           IsOneOf(name,
                   {"_start", "__libc_start_*", "start_thread", "thread_start", "clone", "clone3", "__clone*",
                    "__GI___clone*", "__start_context", "__restore_rt", "__kernel_rt_sigreturn",
                    "_dl_runtime_resolve*", "non-virtual thunk to *", "virtual thunk to *"});
}

}  // namespace

std::string_view RuntimeHeaderOf(const Symbol& symbol) {
    const std::string_view file = symbol.file;
    const bool runtime = file.find("/include/c++/") != std::string_view::npos ||
                         (file.starts_with("/usr/include/") && file.find("/bits/") != std::string_view::npos);
    return symbol.inlined && runtime ? BaseName(file) : std::string_view();
}

void MarkRuntime(NamedFunction& function, std::string_view header) {
    const std::string_view module = function.module != nullptr ? BaseName(function.module->path) : "";
    const std::string name = BriefName(function.name);
    const bool ours = module.starts_with("libstackprinter") || name.starts_with("stackprinter::");
    function.glue =
        ours || IsInvoker(name) || IsStartUpOrTrampoline(name) ||
        (!name.starts_with("std::") && IsOneOf(header, {"invoke.h", "std_function.h", "std_thread.h"}));
    function.runtime = function.glue || IsRuntimeModule(module) || !header.empty() ||
                       IsOneOf(name, {"std::*", "__gnu_cxx::*", "__gthread_*", "__interceptor_*"});
}

}  // namespace stackprinter::detail
