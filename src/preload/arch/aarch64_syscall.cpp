#include "preload/arch/arch.h"

// Variadic integers are passed like fixed ones, all in registers, and fixed ones allow a tail call.
extern "C" [[gnu::visibility("default")]] long InterposedSyscall(long number, long a, long b, long c, long d,
                                                                 long e, long f) asm("syscall");

long InterposedSyscall(long number, long a, long b, long c, long d, long e, long f) {
    return StackprinterSyscallTarget(number)(number, a, b, c, d, e, f);
}
