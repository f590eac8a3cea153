// syscall() has to pass a call on with no frame of its own, so that a futex wait's stack stays as it was. A
// compiler's tail call would write the last argument back to the caller's stack. For a caller that passed
// fewer, that word is a variable, which another thread may be changing.
asm(R"(
    .pushsection .text
    .globl syscall
    .type syscall, @function
syscall:
    .cfi_startproc
    endbr64
    .irp register, rdi, rsi, rdx, rcx, r8, r9, rax
    push %\register
    .cfi_adjust_cfa_offset 8
    .endr
    call StackprinterSyscallTarget
    mov %rax, %r11
    .irp register, rax, r9, r8, rcx, rdx, rsi, rdi
    pop %\register
    .cfi_adjust_cfa_offset -8
    .endr
    jmp *%r11
    .cfi_endproc
    .size syscall, . - syscall
    .popsection
)");
