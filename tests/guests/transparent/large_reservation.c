// Like a garbage collector, the program reserves 1 TiB and commits a few pages of it.
// build: gcc -O2 {src} -o {out}
// exit: 0
// expect: calls commit 256
#define _GNU_SOURCE
#include <err.h>
#include <stdio.h>
#include <sys/mman.h>

#define CHECK(ok) ((ok) ? (void)0 : errx(1, "line %d: %s", __LINE__, #ok))

__attribute__((noipa)) void commit(char *page)
{
    CHECK(mprotect(page, 4096, PROT_READ | PROT_WRITE) == 0 && page[0] == 0);
    page[0] = 1;
}

int main(void)
{
    size_t size = 1ul << 40;
    char *base = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(base != MAP_FAILED);
    for (size_t offset = 0; offset < size; offset += size / 256)
        commit(base + offset);
    CHECK(munmap(base, size) == 0);
    puts("reserved and released");
    return 0;
}
