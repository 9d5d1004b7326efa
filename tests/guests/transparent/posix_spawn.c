// posix_spawn() with a redirection and an environment of its own, and with a missing program,
// whose error comes back through shared memory.
// build: gcc -O2 {src} -o {out}
// processes: several
// exit: 0
// expect: calls work 100
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(ok) ((ok) ? (void)0 : errx(1, "line %d: %s", __LINE__, #ok))

static int sum;

__attribute__((noipa)) void work(int value)
{
    sum += value;
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        printf("%s %s", argv[1], getenv("WHO"));
        return 5;
    }
    char *arguments[] = {argv[0], "hello", NULL}, *environment[] = {"WHO=child", NULL};
    int channel[2], status;
    pid_t child;
    posix_spawn_file_actions_t actions;
    char text[32] = "";
    CHECK(pipe(channel) == 0);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, channel[1], 1);
    CHECK(posix_spawn(&child, argv[0], &actions, NULL, arguments, environment) == 0);
    CHECK(waitpid(child, &status, 0) == child && status == W_EXITCODE(5, 0));
    CHECK(read(channel[0], text, sizeof text - 1) > 0 && strcmp(text, "hello child") == 0);
    CHECK(posix_spawn(&child, "./missing", NULL, NULL, arguments, environment) == ENOENT);
    for (int i = 0; i < 100; i++)
        work(i);
    printf("%s, sum %d\n", text, sum);
    return 0;
}
