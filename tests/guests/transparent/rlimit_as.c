// The program starts with 1 GiB of address space, uses a quarter of it, and is refused more
// than the limit.
// build: gcc -O2 {src} -o {out}
// limit: AS 1073741824
// exit: 0
// expect: calls take 16
#define _GNU_SOURCE
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#define CHECK(ok) ((ok) ? (void)0 : errx(1, "line %d: %s", __LINE__, #ok))

__attribute__((noipa)) char *take(size_t size)
{
    char *block = malloc(size);
    CHECK(block);
    block[size - 1] = 1;
    return block;
}

int main(void)
{
    for (int i = 0; i < 16; i++)
        take(16 << 20);
    CHECK(mmap(NULL, 2ul << 30, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED);
    puts("256 MiB granted, 2 GiB refused");
    return 0;
}
