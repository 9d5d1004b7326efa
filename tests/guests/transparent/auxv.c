// The auxiliary vector describes the program and the machine as it does natively.
// build: gcc -O2 {src} -o {out}
// exit: 0
#define _GNU_SOURCE
#include <elf.h>
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>

#define CHECK(ok) ((ok) ? (void)0 : errx(1, "line %d: %s", __LINE__, #ok))

extern const Elf64_Ehdr __ehdr_start;
extern const char _start[];

int main(int argc, char **argv)
{
    (void)argc;
    CHECK(getauxval(AT_ENTRY) == (uintptr_t)_start);
    CHECK(getauxval(AT_PHDR) == (uintptr_t)&__ehdr_start + __ehdr_start.e_phoff);
    CHECK(getauxval(AT_PHNUM) == __ehdr_start.e_phnum);
    CHECK(memcmp((void *)getauxval(AT_BASE), ELFMAG, SELFMAG) == 0);
    CHECK(strcmp((char *)getauxval(AT_EXECFN), argv[0]) == 0);
    CHECK(getauxval(AT_RANDOM) != 0);
    printf("%s, page %lu, secure %lu, vdso %d\n", (char *)getauxval(AT_PLATFORM),
           getauxval(AT_PAGESZ), getauxval(AT_SECURE), getauxval(AT_SYSINFO_EHDR) != 0);
    return 0;
}
