// A static PIE, which has no interpreter and relocates itself.
// build: gcc -O2 -static-pie {src} -o {out}
// exit: 0
// expect: calls twice 500
// expect: calls square 500
#define _GNU_SOURCE
#include <stdio.h>
#include <sys/auxv.h>

__attribute__((noipa)) long twice(long value)
{
    return 2 * value;
}

__attribute__((noipa)) long square(long value)
{
    return value * value;
}

static long (*volatile table[])(long) = {twice, square};

int main(void)
{
    long sum = 0;
    for (int i = 0; i < 1000; i++)
        sum += table[i % 2](i);
    printf("sum %ld, interpreter %lu\n", sum, getauxval(AT_BASE));
    return sum != 167165500;
}
