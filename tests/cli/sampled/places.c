/* places.c - spends processor time in places that are hard to unwind or to name.
 * Usage: places MODE SECONDS */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEPT static __attribute__((noinline))

static volatile unsigned long sink;
static double seconds;

static int time_is_left(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9 < seconds;
}

KEPT void spin(void)
{
    while (time_is_left())
        for (int i = 0; i < 1000000; i++)
            sink++;
}

KEPT void *in_thread(void *name)
{
    prctl(PR_SET_NAME, name);
    spin();
    return NULL;
}

KEPT void in_handler(int number)
{
    spin();
    sink += number;
}

KEPT void descend(int levels)
{
    volatile char frame[1024];
    frame[0] = 1;
    if (levels)
        descend(levels - 1);
    else
        spin();
    sink += frame[0];
}

KEPT void read_clock(void)
{
    for (struct timespec now; time_is_left();)
        for (int i = 0; i < 10000; i++)
            clock_gettime(CLOCK_MONOTONIC, &now);
}

KEPT void touch_pages(void)
{
    const size_t page = getpagesize(), count = 500;
    volatile char *pages =
        mmap(NULL, count * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)pages, count * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < count; i++)
        pages[i * page] = 1;
}

/* x86-64: push rbp; mov rbp, rsp; again: dec edi; jnz again; pop rbp; ret */
KEPT void run_generated(void)
{
    static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xff,
                                         0xcf, 0x75, 0xfc, 0x5d, 0xc3};
    void *page = mmap(NULL, sizeof code, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, sizeof code);
    char path[32];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    fprintf(map, "%p 40 stale\n%p %zx JIT:hot loop\n", page, page, sizeof code);
    fclose(map);
    puts(path);
    while (time_is_left())
        ((void (*)(int))page)(1000000);
}

KEPT void start_family(void)
{
    pthread_t thread;
    if (fork() == 0) {
        spin();
        _exit(0);
    }
    pthread_create(&thread, NULL, in_thread, "worker");
    puts("started");
    fflush(stdout);
    pthread_join(thread, NULL);
    wait(NULL);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    const char *mode = argv[1];
    seconds = strtod(argv[2], NULL);
    signal(SIGUSR1, in_handler);
    if (strcmp(mode, "family") == 0)
        start_family();
    else if (strcmp(mode, "signal") == 0)
        raise(SIGUSR1);
    else if (strcmp(mode, "deep") == 0)
        descend(40);
    else if (strcmp(mode, "vdso") == 0)
        read_clock();
    else if (strcmp(mode, "pages") == 0)
        touch_pages();
    else if (strcmp(mode, "jit") == 0)
        run_generated();
    return 0;
}
