// An IFUNC resolver runs during relocation, before main, and its choice gets the calls.
// build: gcc -O2 {src} -o {out}
// exit: 0
// expect: calls has_sse2 1
// expect: calls scale_fast 1000
// expect: calls scale_slow 0
#define _GNU_SOURCE
#include <stdio.h>

__attribute__((noipa)) int scale_slow(int value)
{
    return value + value + value;
}

__attribute__((noipa)) int scale_fast(int value)
{
    return value * 3;
}

__attribute__((noipa)) int has_sse2(void)
{
    __builtin_cpu_init();
    return __builtin_cpu_supports("sse2");
}

__attribute__((used)) static int (*resolve_scale(void))(int)
{
    return has_sse2() ? scale_fast : scale_slow;
}

int scale(int value) __attribute__((ifunc("resolve_scale")));

int main(void)
{
    int sum = 0;
    for (int i = 0; i < 1000; i++)
        sum += scale(i);
    printf("sum %d\n", sum);
    return sum != 1498500;
}
