// Like a daemon, the program changes directory and closes every descriptor. The profile must
// still be written.
// build: gcc -O2 {src} -o {out}
// exit: 14
// expect: calls work 1000
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define CHECK(ok) ((ok) ? (void)0 : errx(1, "line %d: %s", __LINE__, #ok))

static int sum;

__attribute__((noipa)) void work(int value)
{
    sum += value;
}

int main(void)
{
    printf("first free descriptor %d\n", open("/dev/null", O_RDONLY));
    fflush(stdout);
    CHECK(chdir("/") == 0);
    for (long fd = 0, limit = sysconf(_SC_OPEN_MAX); fd < limit && fd < 65536; fd++)
        close(fd);
    for (int i = 0; i < 1000; i++)
        work(i);
    return open("/dev/null", O_RDONLY) == 0 && sum == 499500 ? 14 : 1;
}
