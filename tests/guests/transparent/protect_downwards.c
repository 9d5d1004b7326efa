// PROT_GROWSDOWN reaches to the start of its own mapping, and leaves the code below it alone.
// build: gcc -O2 {src} -o {out}
// exit: 0
#define _GNU_SOURCE
#include <err.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#define CHECK(ok) ((ok) ? (void)0 : errx(1, "line %d: %s", __LINE__, #ok))
#define PAGE ((size_t)4096)

static const unsigned char returns_seven[] = {0xb8, 7, 0, 0, 0, 0xc3};

static int run(void *code)
{
    return ((int (*)(void))code)();
}

int main(void)
{
    const int data = PROT_READ | PROT_WRITE, flags = MAP_PRIVATE | MAP_ANONYMOUS;
    char *code = mmap(NULL, 4 * PAGE, data, flags, -1, 0), *stack = code + 2 * PAGE;
    CHECK(code != MAP_FAILED);
    CHECK(mmap(stack, 2 * PAGE, data, flags | MAP_FIXED | MAP_GROWSDOWN, -1, 0) == stack);
    memcpy(code, returns_seven, sizeof returns_seven);
    memcpy(stack, returns_seven, sizeof returns_seven);
    CHECK(mprotect(code, PAGE, PROT_READ | PROT_EXEC) == 0 && run(code) == 7);

    CHECK(mprotect(code + PAGE, 0, PROT_GROWSDOWN) == 0 && run(code) == 7);
    CHECK(mprotect(stack + PAGE, PAGE, data | PROT_GROWSDOWN) == 0 && run(code) == 7);
    CHECK(mprotect(stack + PAGE, PAGE, data | PROT_EXEC | PROT_GROWSDOWN) == 0 && run(stack) == 7);
    puts("the neighbour still runs");
    return 0;
}
