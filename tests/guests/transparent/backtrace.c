// backtrace() and __builtin_return_address() see the original return addresses.
// build: gcc -O2 -rdynamic -fno-optimize-sibling-calls {src} -o {out}
// exit: 0
// expect: calls third 1
#define _GNU_SOURCE
#include <dlfcn.h>
#include <err.h>
#include <execinfo.h>
#include <stdio.h>
#include <string.h>

#define CHECK(ok) ((ok) ? (void)0 : errx(1, "line %d: %s", __LINE__, #ok))

static const char *name_of(void *address)
{
    Dl_info info;
    return dladdr(address, &info) && info.dli_sname ? info.dli_sname : "?";
}

__attribute__((noipa)) void third(void)
{
    static const char *const expected[] = {"third", "second", "first", "main"};
    void *frames[32];
    int count = backtrace(frames, 32);
    CHECK(count >= 4 && frames[1] == __builtin_return_address(0));
    for (int i = 0; i < 4; i++)
        CHECK(strcmp(name_of(frames[i]), expected[i]) == 0);
    printf("%d frames\n", count);
}

__attribute__((noipa)) void second(void)
{
    third();
}

__attribute__((noipa)) void first(void)
{
    second();
}

int main(void)
{
    first();
    return 0;
}
