// /proc/self/exe names the program, whether it is read as a link or opened.
// build: gcc -O2 {src} -o {out}
// exit: 0
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define CHECK(ok) ((ok) ? (void)0 : errx(1, "line %d: %s", __LINE__, #ok))

int main(int argc, char **argv)
{
    (void)argc;
    char link[PATH_MAX] = "", path[PATH_MAX];
    struct stat opened, real;
    CHECK(readlink("/proc/self/exe", link, sizeof link - 1) > 0);
    CHECK(realpath(argv[0], path) && strcmp(link, path) == 0);
    CHECK(fstat(open("/proc/self/exe", O_RDONLY), &opened) == 0 && stat(path, &real) == 0);
    CHECK(opened.st_dev == real.st_dev && opened.st_ino == real.st_ino);
    puts(strrchr(link, '/'));
    return 0;
}
