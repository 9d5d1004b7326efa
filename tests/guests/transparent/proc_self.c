// /proc shows the program's own name, arguments and environment, and the stack that it runs on.
// build: gcc -O2 -pthread {src} -o {out}
// args: one '' 'two words'
// exit: 0
// expect: calls holds 2
#define _GNU_SOURCE
#include <err.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define CHECK(ok) ((ok) ? (void)0 : errx(1, "line %d: %s", __LINE__, #ok))

// Whether a file consists of these strings, each with its NUL.
__attribute__((noipa)) static bool holds(const char *path, char *const *strings)
{
    FILE *file = fopen(path, "r");
    CHECK(file);
    bool same = true;
    for (; *strings; strings++)
        for (size_t i = 0; i <= strlen(*strings); i++)
            same &= getc(file) == (unsigned char)(*strings)[i];
    same &= getc(file) == EOF;
    fclose(file);
    return same;
}

int main(int argc, char **argv)
{
    CHECK(argc == 4 && holds("/proc/self/cmdline", argv));
    CHECK(holds("/proc/self/environ", environ));

    char name[16];
    CHECK(pthread_getname_np(pthread_self(), name, sizeof name) == 0);
    puts(name);

    // glibc finds the first thread's stack in /proc/self/maps.
    pthread_attr_t attributes;
    void *stack;
    size_t size;
    CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0);
    CHECK(pthread_attr_getstack(&attributes, &stack, &size) == 0);
    CHECK(name > (char *)stack + size / 2 && name < (char *)stack + size);
    return 0;
}
