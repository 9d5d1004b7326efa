// Usage: threads COUNT ROUNDS. All threads are alive at once, and each sorts ROUNDS arrays.
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_THREADS = 4096, LENGTH = 200, STACK_SIZE = 256 * 1024 };

static pthread_barrier_t everyone;
static long rounds;

static int compare(const void *left, const void *right)
{
    const unsigned a = *(const unsigned *)left, b = *(const unsigned *)right;
    return (a > b) - (a < b);
}

static void *work(void *result)
{
    unsigned values[LENGTH], seed = 1;
    for (long round = 0; round < rounds; round++) {
        for (int i = 0; i < LENGTH; i++)
            values[i] = seed = seed * 1664525 + 1013904223;
        qsort(values, LENGTH, sizeof *values, compare);
        seed += values[LENGTH / 2];
    }
    *(unsigned *)result = seed;
    pthread_barrier_wait(&everyone);
    return NULL;
}

int main(int argc, char **argv)
{
    static pthread_t threads[MAX_THREADS];
    static unsigned results[MAX_THREADS];
    const long count = argc == 3 ? atol(argv[1]) : 0;
    if (count < 1 || count > MAX_THREADS)
        errx(2, "usage: threads COUNT ROUNDS");
    rounds = atol(argv[2]);
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, STACK_SIZE);
    pthread_barrier_init(&everyone, NULL, count);
    for (long i = 0; i < count; i++)
        if (pthread_create(&threads[i], &small, work, &results[i]) != 0)
            errx(1, "cannot start thread %ld", i + 1);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    printf("%u\n", results[count - 1]);
    return 0;
}
