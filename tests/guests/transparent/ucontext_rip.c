// A SIGILL handler sees the original address in rip and si_addr, emulates the instruction by
// editing registers, and steps over it.
// build: gcc -O2 {src} -o {out}
// exit: 0
// expect: calls work 1000
#define _GNU_SOURCE
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <ucontext.h>

#define CHECK(ok) ((ok) ? (void)0 : errx(1, "line %d: %s", __LINE__, #ok))

extern const char trap_site[];

static void emulate(int number, siginfo_t *info, void *context)
{
    greg_t *regs = ((ucontext_t *)context)->uc_mcontext.gregs;
    CHECK(number == SIGILL && info->si_addr == trap_site && regs[REG_RIP] == (greg_t)trap_site);
    regs[REG_RAX] = regs[REG_RCX] * 2;
    regs[REG_RIP] += 2;
}

__attribute__((noipa)) long work(long value)
{
    long result;
    __asm__ volatile("inc %1\ntrap_site: ud2" : "=a"(result), "+c"(value) : : "cc");
    return result;
}

int main(void)
{
    sigaction(SIGILL, &(struct sigaction){.sa_sigaction = emulate, .sa_flags = SA_SIGINFO}, NULL);
    long sum = 0;
    for (int i = 0; i < 1000; i++)
        sum += work(i);
    printf("sum %ld\n", sum);
    return sum != 1001000;
}
