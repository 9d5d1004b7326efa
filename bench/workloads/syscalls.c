// Spends its time in cheap system calls: a pipe, file metadata, descriptors and mappings.
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

int main(void)
{
    int ends[2];
    if (pipe(ends) != 0)
        err(1, "pipe");
    long bytes = 0;
    for (int i = 0; i < 200000; i++) {
        char buffer[64] = {0};
        struct stat info;
        sigset_t mask;
        bytes += write(ends[1], buffer, sizeof buffer);
        bytes += read(ends[0], buffer, sizeof buffer);
        stat("/", &info);
        close(open("/dev/null", O_RDONLY));
        sigprocmask(SIG_BLOCK, NULL, &mask);
        if (i % 8 == 0)
            munmap(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
    }
    printf("%ld\n", bytes);
    return 0;
}
