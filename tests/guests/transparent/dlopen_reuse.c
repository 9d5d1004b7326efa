// Two libraries of the same shape are loaded and unloaded in turn, so that they land at the
// same address. Neither old code nor old names may linger.
// build: gcc -O2 -shared -fPIC -DNAME=alpha -DFACTOR=3 {src} -o {out}.alpha.so
// build: gcc -O2 -shared -fPIC -DNAME=beta -DFACTOR=5 {src} -o {out}.beta.so
// build: gcc -O2 {src} -o {out}
// exit: 0
// expect: calls alpha 1000
// expect: calls beta 2000
#define _GNU_SOURCE
#include <dlfcn.h>
#include <err.h>
#include <limits.h>
#include <stdio.h>

#define CHECK(ok) ((ok) ? (void)0 : errx(1, "line %d: %s", __LINE__, #ok))

#ifdef NAME
int NAME(int value)
{
    return value * FACTOR;
}
#else
static int use(const char *program, const char *name, int times)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s.%s.so", program, name);
    void *library = dlopen(path, RTLD_NOW);
    CHECK(library);
    int (*function)(int) = dlsym(library, name);
    int sum = 0;
    for (int i = 0; i < times; i++)
        sum += function(1);
    CHECK(dlclose(library) == 0);
    return sum;
}

int main(int argc, char **argv)
{
    (void)argc;
    for (int i = 0; i < 10; i++) {
        CHECK(use(argv[0], "alpha", 100) == 300);
        CHECK(use(argv[0], "beta", 200) == 1000);
    }
    puts("20 loads");
    return 0;
}
#endif
