/* Prints what usually differs from run to run. With an argument it also reads the time. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>
#include <x86intrin.h>

int main(int argc, char **argv)
{
    unsigned long from_call = 0, from_device = 0, from_cpu = 0;
    const int device = open("/dev/urandom", O_RDONLY);
    if (getrandom(&from_call, sizeof from_call, 0) < 0 ||
        read(device, &from_device, sizeof from_device) < 0)
        return 1;
    __asm__ volatile("rdrand %0" : "=r"(from_cpu));
    printf("%lx %lx %lx %lx\n", from_call, from_device, from_cpu,
           *(unsigned long *)getauxval(AT_RANDOM));
    void *heap = malloc(1);
    printf("%p %p %p %p %p %p\n", (void *)&argc, (void *)argv[0], (void *)main, (void *)printf,
           heap, mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    free(heap);
    printf("%llu\ncpu %d of %ld\n", __rdtsc(), sched_getcpu(), sysconf(_SC_NPROCESSORS_ONLN));
    return argc > 1 && time(NULL) < 0;
}
