// A JIT flips one page between writable and executable, with new code each time. The generated
// code calls back into the program.
// build: gcc -O2 {src} -o {out}
// exit: 0
// expect: calls callback 500
#define _GNU_SOURCE
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#define CHECK(ok) ((ok) ? (void)0 : errx(1, "line %d: %s", __LINE__, #ok))

__attribute__((noipa)) int callback(int value)
{
    return value + 1;
}

int main(void)
{
    uint8_t code[] = {
        0x50,                   // push %rax
        0x48, 0x89, 0xf8,       // mov %rdi, %rax
        0xbf, 0,    0,    0, 0, // mov $value, %edi
        0xff, 0xd0,             // call *%rax
        0x59,                   // pop %rcx
        0xc3,                   // ret
    };
    void *page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(page != MAP_FAILED);
    int (*generated)(int (*)(int)) = page;
    for (int value = 0; value < 500; value++) {
        memcpy(code + 5, &value, 4);
        CHECK(mprotect(page, 4096, PROT_READ | PROT_WRITE) == 0);
        memcpy(page, code, sizeof code);
        CHECK(mprotect(page, 4096, PROT_READ | PROT_EXEC) == 0);
        CHECK(generated(callback) == value + 1);
    }
    puts("500 versions");
    return 0;
}
