// A JIT rewrites code in place on a writable and executable page, with no system call in
// between.
// build: gcc -O2 {src} -o {out}
// exit: 0
// expect: calls invoke 5000
#define _GNU_SOURCE
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#define CHECK(ok) ((ok) ? (void)0 : errx(1, "line %d: %s", __LINE__, #ok))

__attribute__((noipa)) int invoke(int (*generated)(void))
{
    return generated();
}

int main(void)
{
    uint8_t *page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(page != MAP_FAILED);
    page[0] = 0xb8; // mov $value, %eax
    page[5] = 0xc3; // ret
    for (int value = 0; value < 500; value++) {
        memcpy(page + 1, &value, 4);
        for (int i = 0; i < 10; i++)
            CHECK(invoke((int (*)(void))page) == value);
    }
    puts("500 versions");
    return 0;
}
