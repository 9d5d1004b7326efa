// vfork() children borrow the parent's stack, then exit or exec. The parent carries on
// unharmed.
// build: gcc -O2 {src} -o {out}
// processes: several
// exit: 0
// expect: calls work 1000
#define _GNU_SOURCE
#include <err.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(ok) ((ok) ? (void)0 : errx(1, "line %d: %s", __LINE__, #ok))

static int sum;

__attribute__((noipa)) void work(int value)
{
    sum += value;
}

__attribute__((noipa)) static int status_of(const char *path)
{
    pid_t child = vfork();
    if (child == 0) {
        execl(path, path, "child", (char *)NULL);
        _exit(9);
    }
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status));
    return WEXITSTATUS(status);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return 4;
    for (int i = 0; i < 2; i++) {
        CHECK(status_of(argv[0]) == 4);
        CHECK(status_of("./missing") == 9);
    }
    for (int i = 0; i < 1000; i++)
        work(i);
    printf("sum %d\n", sum);
    return 0;
}
