// Recursion 1,000,000 calls deep on a main stack enlarged by its resource limit.
// build: gcc -O2 -fno-optimize-sibling-calls {src} -o {out}
// limit: STACK 268435456
// exit: 0
// expect: calls descend 1000000
#define _GNU_SOURCE
#include <stdio.h>

__attribute__((noipa)) long descend(long depth)
{
    volatile long local = depth;
    return depth == 1 ? 1 : descend(depth - 1) + local;
}

int main(void)
{
    long sum = descend(1000000);
    printf("sum %ld\n", sum);
    return sum != 500000500000;
}
