// Forks a child that works and then executes this program again, with an argument.
// On paper, with work = 2*N + 1:
//   the parent  2 + 2 + 201 + 4 + 2 + 401 + 6 + 3 = 621, of which 207 come before fork returns
//   the child   2 + 2 + 601 + 6 = 611
//   after exec  2 + 2 + 801 + 3 = 808

        .text
        .globl  _start

        .type   _start, @function
_start:
        cmpq    $1, (%rsp)
        jne     again
        mov     $100, %ecx
        call    work
        mov     $57, %eax                   // fork
        syscall
        test    %eax, %eax
        jz      child
        mov     $200, %ecx
        call    work
        mov     $-1, %edi
        xor     %esi, %esi
        xor     %edx, %edx
        xor     %r10d, %r10d
        mov     $61, %eax                   // wait4
        syscall
        xor     %edi, %edi
        mov     $60, %eax                   // exit
        syscall
child:  mov     $300, %ecx
        call    work
        mov     8(%rsp), %rdi
        mov     %rdi, arguments(%rip)
        lea     arguments(%rip), %rsi
        xor     %edx, %edx
        mov     $59, %eax                   // execve
        syscall
        ud2
again:  mov     $400, %ecx
        call    work
        xor     %edi, %edi
        mov     $60, %eax
        syscall
        .size   _start, . - _start

        .type   work, @function
work:   dec     %ecx
        jnz     work
        ret
        .size   work, . - work

        .data
arguments:
        .quad   0, word, 0
word:   .asciz  "again"

        .section .note.GNU-stack, "", @progbits
