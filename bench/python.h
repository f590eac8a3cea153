// An embedded Python, for the benchmarks that need its frames.
#pragma once

#include <dlfcn.h>

#include <cstdint>
#include <stdexcept>
#include <string>

namespace bench {

class Python {
public:
    /// `kind` is "def" for plain functions, or "async" for coroutines that await one another.
    Python(const std::string& library, const std::string& kind) {
        void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_GLOBAL);
        if (handle == nullptr) {
            throw std::runtime_error(library + " cannot be loaded");
        }
        reinterpret_cast<void (*)()>(dlsym(handle, "Py_Initialize"))();
        run_ = reinterpret_cast<int (*)(const char*)>(dlsym(handle, "PyRun_SimpleString"));
        Run("waits = '" + kind + "' == 'async'" + R"py(
import ctypes
head, call = ("async def", "await ") if waits else ("def", "")
source = f"{head} f0(body): body()\n" + "".join(f"{head} f{n}(body): {call}f{n - 1}(body)\n" for n in range(1, 30))
exec(compile(source + "def below(body): list(f29(body).__await__()) if waits else f29(body)", "bench.py", "exec")))py");
    }

    void Run(const std::string& code) const {
        if (run_(code.c_str()) != 0) {
            throw std::runtime_error("the Python code failed");
        }
    }

    /// Calls `body` below 30 Python frames, each of a function of its own, and three more that start them.
    void Below(void (*body)()) const {
        Run("exec(compile('below(ctypes.PYFUNCTYPE(None)(" +
            std::to_string(reinterpret_cast<uintptr_t>(body)) + "))', 'bench.py', 'exec'))");
    }

private:
    int (*run_)(const char*) = nullptr;
};

}  // namespace bench
