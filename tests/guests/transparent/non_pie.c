// A dynamic program at a fixed low address, with 32-bit absolute addresses, a copy relocation
// and a large bss.
// build: gcc -O2 -fno-pie -no-pie {src} -o {out}
// args: one 'two words' ''
// exit: 0
// expect: calls work 1024
#define _GNU_SOURCE
#include <err.h>
#include <stdint.h>
#include <stdio.h>

#define CHECK(ok) ((ok) ? (void)0 : errx(1, "line %d: %s", __LINE__, #ok))

static char big[256 << 20];

__attribute__((noipa)) void work(size_t index)
{
    big[index]++;
}

int main(int argc, char **argv)
{
    for (size_t i = 0; i < 1024; i++)
        work(i << 18);
    CHECK((uintptr_t)main < 1u << 31 && big[1023 << 18] == 1);
    for (int i = 1; i < argc; i++)
        fprintf(stdout, "[%s]\n", argv[i]);
    fprintf(stderr, "this goes to stderr\n");
    printf("work is at %p\n", (void *)work);
    return argc != 4;
}
