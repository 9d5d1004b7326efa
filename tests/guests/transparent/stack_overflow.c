// The main stack overflows, the fault is caught on an alternate stack, and the program goes
// on.
// build: gcc -O2 -fno-optimize-sibling-calls {src} -o {out}
// limit: STACK 8388608
// exit: 0
// expect: calls recovered 3
#define _GNU_SOURCE
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>

static sigjmp_buf top;
static char alternate[1 << 16];
static int overflows;

static void handler(int number)
{
    siglongjmp(top, number);
}

__attribute__((noipa)) long descend(long depth)
{
    volatile char pad[200];
    pad[0] = depth;
    return depth < 0 ? 0 : descend(depth + 1) + pad[0];
}

__attribute__((noipa)) void recovered(void)
{
    overflows++;
}

int main(void)
{
    sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    while (overflows < 3) {
        if (sigsetjmp(top, 1) == 0)
            descend(0);
        else
            recovered();
    }
    printf("overflowed %d times\n", overflows);
    return 0;
}
