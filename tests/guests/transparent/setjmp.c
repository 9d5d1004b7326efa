// longjmp() abandons 20 frames at a time, 50,000 times.
// build: gcc -O2 -fno-optimize-sibling-calls {src} -o {out}
// exit: 0
// expect: calls descend 1000000
// expect: calls landed 50000
#define _GNU_SOURCE
#include <setjmp.h>
#include <stdio.h>

static jmp_buf top;
static int landings;

__attribute__((noipa)) int descend(int depth)
{
    if (depth == 1)
        longjmp(top, 1);
    return depth > 0 ? descend(depth - 1) + 1 : 0;
}

__attribute__((noipa)) void landed(void)
{
    landings++;
}

int main(void)
{
    while (landings < 50000) {
        if (setjmp(top) == 0)
            descend(20);
        else
            landed();
    }
    printf("landed %d times\n", landings);
    return 0;
}
