// system() runs a shell pipeline, whose output and status pass through.
// build: gcc -O2 {src} -o {out}
// processes: several
// exit: 0
// expect: calls work 100
#define _GNU_SOURCE
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#define CHECK(ok) ((ok) ? (void)0 : errx(1, "line %d: %s", __LINE__, #ok))

static int sum;

__attribute__((noipa)) void work(int value)
{
    sum += value;
}

int main(void)
{
    CHECK(system("echo one two | tr a-z A-Z; echo three >&2; exit 6") == W_EXITCODE(6, 0));
    for (int i = 0; i < 100; i++)
        work(i);
    printf("sum %d\n", sum);
    return 0;
}
