// Hot code rewrites the instruction that follows the store, and a callee rewrites its caller.
// build: gcc -O2 {src} -o {out}
// exit: 0
// expect: calls patch 50000
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

static const uint8_t template[] = {
    0x89, 0x3d, 1,    0, 0, 0, // mov %edi, 1(%rip)
    0xb8, 0,    0,    0, 0,    // mov $0, %eax
    0x50, 0xff, 0xd6,          // push %rax; call *%rsi
    0x58, 0x05, 0,    0, 0, 0, // pop %rax; add $0, %eax
    0xc3,
};
enum { ADDEND = 16 };

static uint8_t *code;

__attribute__((noipa)) static void patch(uint32_t n)
{
    n /= 1000;
    memcpy(code + ADDEND, &n, sizeof n);
}

int main(void)
{
    code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (code == MAP_FAILED)
        err(1, "mmap");
    memcpy(code, template, sizeof template);
    uint64_t sum = 0;
    for (uint32_t i = 0; i < 50000; i++)
        sum += ((uint32_t(*)(uint32_t, void (*)(uint32_t)))code)(i / 500 * 500, patch);
    printf("%lu\n", sum);
    return 0;
}
