// A JIT writes through one mapping of a memfd and runs the code through another.
// build: gcc -O2 {src} -o {out}
// exit: 0
// expect: calls invoke 200
#define _GNU_SOURCE
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define CHECK(ok) ((ok) ? (void)0 : errx(1, "line %d: %s", __LINE__, #ok))

__attribute__((noipa)) int invoke(int (*generated)(void))
{
    return generated();
}

int main(void)
{
    int fd = memfd_create("code", 0);
    CHECK(fd >= 0 && ftruncate(fd, 4096) == 0);
    uint8_t *writable = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    void *executable = mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_SHARED, fd, 0);
    CHECK(writable != MAP_FAILED && executable != MAP_FAILED);
    writable[0] = 0xb8; // mov $value, %eax
    writable[5] = 0xc3; // ret
    for (int value = 0; value < 200; value++) {
        memcpy(writable + 1, &value, 4);
        CHECK(invoke(executable) == value);
    }
    puts("200 versions");
    return 0;
}
