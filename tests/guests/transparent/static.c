// A static glibc program, with a constructor, TLS and an atexit handler.
// build: gcc -O2 -static {src} -o {out}
// exit: 21
// expect: calls work 1002
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>

static __thread int counter = 10;

__attribute__((noipa)) void work(void)
{
    counter++;
}

__attribute__((constructor)) static void before(void)
{
    work();
}

static void after(void)
{
    work();
    printf("counter %d\n", counter);
}

int main(void)
{
    atexit(after);
    for (int i = 0; i < 1000; i++)
        work();
    return counter == 1011 ? 21 : 1;
}
