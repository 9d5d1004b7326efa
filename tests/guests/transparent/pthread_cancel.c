// Threads blocked in read() are cancelled, which unwinds through a signal frame and runs their
// cleanup handlers.
// build: gcc -O2 -pthread -fexceptions {src} -o {out}
// exit: 0
// expect: calls cleanup 20
#define _GNU_SOURCE
#include <err.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <unistd.h>

#define CHECK(ok) ((ok) ? (void)0 : errx(1, "line %d: %s", __LINE__, #ok))

static int channel[2], cleaned;
static sem_t ready;

__attribute__((noipa)) void cleanup(void *unused)
{
    (void)unused;
    cleaned++;
}

static void *body(void *unused)
{
    char byte;
    pthread_cleanup_push(cleanup, NULL);
    sem_post(&ready);
    CHECK(read(channel[0], &byte, 1) == 1);
    pthread_cleanup_pop(0);
    return unused;
}

int main(void)
{
    CHECK(pipe(channel) == 0 && sem_init(&ready, 0, 0) == 0);
    for (int i = 0; i < 20; i++) {
        pthread_t thread;
        void *result;
        CHECK(pthread_create(&thread, NULL, body, NULL) == 0);
        sem_wait(&ready);
        usleep(i % 2 * 2000);
        pthread_cancel(thread);
        CHECK(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
    }
    printf("cleaned %d\n", cleaned);
    return cleaned != 20;
}
