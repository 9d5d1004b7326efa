// Threads that spin for their turn, contend for a lock and call malloc. Natively the number of
// instructions differs on every run, and the output never does.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { THREADS = 4, TURNS = 10, UPDATES = 5000, SLOTS = 64 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_long turn;
static void *slots[SLOTS];
static long updates;

static void *work(void *argument)
{
    for (long mine = (long)argument; mine < THREADS * TURNS; mine += THREADS) {
        while (turn != mine)
            continue;
        turn++;
        for (int i = 0; i < UPDATES; i++) {
            void *fresh = malloc(16 + i % 700);
            pthread_mutex_lock(&lock);
            void *old = slots[updates % SLOTS];
            slots[updates++ % SLOTS] = fresh;
            pthread_mutex_unlock(&lock);
            free(old);
        }
    }
    return NULL;
}

int main(void)
{
    pthread_t threads[THREADS];
    for (long i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, (void *)i);
    for (long i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    printf("%ld\n", updates);
    return 0;
}
