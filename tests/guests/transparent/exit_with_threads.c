// The process exits while other threads spin or block. Their counts so far belong in the
// profile.
// build: gcc -O2 -pthread {src} -o {out}
// exit: 3
// expect: calls work 4000
#define _GNU_SOURCE
#include <err.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#define CHECK(ok) ((ok) ? (void)0 : errx(1, "line %d: %s", __LINE__, #ok))

static sem_t ready;
static atomic_int done;

__attribute__((noipa)) void work(void)
{
    done++;
}

static void *body(void *spin)
{
    for (int i = 0; i < 1000; i++)
        work();
    sem_post(&ready);
    for (;;) {
        if (!spin)
            pause();
    }
    return NULL;
}

int main(void)
{
    sem_init(&ready, 0, 0);
    for (long i = 0; i < 4; i++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, body, (void *)(long)(i == 3)) == 0);
        sem_wait(&ready);
    }
    printf("done %d\n", (int)done);
    return 3;
}
