// The program dies of abort(). The profile is still written and the signal passes through.
// build: gcc -O2 {src} -o {out}
// exit: SIGABRT
// expect: calls work 1000
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>

static int sum;

__attribute__((noipa)) void work(int value)
{
    sum += value;
}

int main(void)
{
    for (int i = 0; i < 1000; i++)
        work(i);
    printf("sum %d\n", sum);
    fflush(stdout);
    abort();
}
