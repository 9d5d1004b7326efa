// Forked children do their own work and return their own status. Each process has its own
// profile.
// build: gcc -O2 {src} -o {out}
// processes: several
// exit: 0
// expect: calls child_work 4000
// expect: calls parent_work 500
#define _GNU_SOURCE
#include <err.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(ok) ((ok) ? (void)0 : errx(1, "line %d: %s", __LINE__, #ok))

static int counter;

__attribute__((noipa)) void child_work(void)
{
    counter++;
}

__attribute__((noipa)) void parent_work(void)
{
    counter--;
}

int main(void)
{
    pid_t children[4];
    for (int i = 0; i < 4; i++) {
        children[i] = fork();
        CHECK(children[i] >= 0);
        if (children[i] == 0) {
            for (int j = 0; j < 1000; j++)
                child_work();
            return counter / 100 + i;
        }
    }
    for (int j = 0; j < 500; j++)
        parent_work();
    for (int i = 0; i < 4; i++) {
        int status;
        CHECK(waitpid(children[i], &status, 0) == children[i] && status == W_EXITCODE(10 + i, 0));
    }
    printf("counter %d\n", counter);
    return 0;
}
