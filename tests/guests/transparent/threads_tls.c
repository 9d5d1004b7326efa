// 32 threads run the same function at once on thread-local data. No count may be lost to a
// race.
// build: gcc -O2 -pthread {src} -o {out}
// exit: 0
// expect: calls work 3200000
#define _GNU_SOURCE
#include <err.h>
#include <pthread.h>
#include <stdio.h>

#define CHECK(ok) ((ok) ? (void)0 : errx(1, "line %d: %s", __LINE__, #ok))

enum { THREADS = 32, ROUNDS = 100000 };

static __thread long local = 5;
static pthread_barrier_t start;

__attribute__((noipa)) void work(long step)
{
    local += step;
}

static void *body(void *step)
{
    pthread_barrier_wait(&start);
    for (int i = 0; i < ROUNDS; i++)
        work((long)step);
    return (void *)local;
}

int main(void)
{
    pthread_t threads[THREADS];
    pthread_barrier_init(&start, NULL, THREADS);
    for (long i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, body, (void *)i) == 0);
    for (long i = 0; i < THREADS; i++) {
        void *result;
        CHECK(pthread_join(threads[i], &result) == 0 && (long)result == 5 + i * ROUNDS);
    }
    printf("main still has %ld\n", local);
    return local != 5;
}
