// The program break grows by 64 MiB in steps, shrinks, and comes back zeroed.
// build: gcc -O2 {src} -o {out}
// exit: 0
// expect: calls grow 65
#define _GNU_SOURCE
#include <err.h>
#include <stdio.h>
#include <unistd.h>

#define CHECK(ok) ((ok) ? (void)0 : errx(1, "line %d: %s", __LINE__, #ok))

enum { STEP = 1 << 20 };

__attribute__((noipa)) char *grow(void)
{
    char *block = sbrk(STEP);
    CHECK(block != (void *)-1 && block[STEP - 1] == 0);
    block[STEP - 1] = 1;
    return block;
}

int main(void)
{
    char *base = sbrk(0);
    for (int i = 0; i < 64; i++)
        CHECK(grow() == base + i * STEP);
    CHECK(brk(base) == 0 && sbrk(0) == base);
    CHECK(grow() == base);
    puts("grew and shrank");
    return 0;
}
