// A failed execve() returns its error. A second one runs a #! script, whose shell runs this
// program again.
// build: gcc -O2 {src} -o {out}
// processes: several
// exit: 12
// expect: calls after_exec 300
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define CHECK(ok) ((ok) ? (void)0 : errx(1, "line %d: %s", __LINE__, #ok))

static int sum;

__attribute__((noipa)) void after_exec(int value)
{
    sum += value;
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        for (int i = 0; i < 300; i++)
            after_exec(i);
        printf("%s, sum %d\n", argv[1], sum);
        return 12;
    }
    static const char script[] = "#!/bin/sh -e\necho \"in $0\"\nexec \"$1\" 'back again'\n";
    int fd = open("script", O_WRONLY | O_CREAT, 0600);
    CHECK(write(fd, script, strlen(script)) > 0 && close(fd) == 0);
    char *arguments[] = {"script", argv[0], NULL};
    CHECK(execve("./script", arguments, environ) == -1 && errno == EACCES);
    CHECK(chmod("script", 0700) == 0);
    execve("./script", arguments, environ);
    return 1;
}
