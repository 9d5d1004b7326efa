// The program steps through itself with the trap flag, and stops at a breakpoint of its own.
// build: gcc -O2 -mno-red-zone {src} -o {out}
// exit: 0
// expect: calls stepped 1
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <ucontext.h>

enum { MAX_STOPS = 32 };

void stepped(void);
__asm__(".text; .type stepped, @function; stepped:"
        "int3; pushf; orq $0x100, (%rsp); popf; mov $2, %ecx; 1: dec %ecx; jnz 1b;"
        "pushf; andq $~0x100, (%rsp); popf; ret; .size stepped, . - stepped");

static long stops[MAX_STOPS];
static volatile int count;

static void handler(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    if (count < MAX_STOPS)
        stops[count++] = ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] - (long)stepped;
}

int main(void)
{
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO}, NULL);
    stepped();
    for (int i = 0; i < count; i++)
        printf("%ld ", stops[i]);
    puts("");
    return 0;
}
