// Chooses a routine by CPUID, as a C library does. Each routine runs 2 + 2 * its rounds
// instructions, and _start runs 9, 12, 18 or 19 by the level that it finds.
        .macro  routine name, rounds
        .type   \name, @function
\name:  mov     $\rounds, %ecx
1:      dec     %ecx
        jnz     1b
        ret
        .size   \name, . - \name
        .endm

        .text
        .globl  _start
        .type   _start, @function
_start: mov     $1, %eax
        cpuid
        lea     plain(%rip), %r8
        bt      $20, %ecx               // SSE4.2
        jnc     1f
        lea     with_sse4(%rip), %r8
        bt      $28, %ecx               // AVX
        jnc     1f
        lea     with_avx(%rip), %r8
        mov     $7, %eax
        xor     %ecx, %ecx
        cpuid
        bt      $16, %ebx               // AVX512F
        jnc     1f
        lea     with_avx512(%rip), %r8
1:      call    *%r8
        mov     $60, %eax
        xor     %edi, %edi
        syscall
        .size   _start, . - _start

        routine plain, 800
        routine with_sse4, 400
        routine with_avx, 200
        routine with_avx512, 100
        .section .note.GNU-stack, "", @progbits
