/* Threads that hand a byte round a ring of pipes, while one more spins until they are done. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

enum { THREADS = 3, ROUNDS = 40 };

static int pipes[THREADS][2];
static atomic_int finished;

static void *pass_on(void *argument)
{
    const long self = (long)argument;
    char byte;
    for (int round = 0; round < ROUNDS; round++)
        if (read(pipes[self][0], &byte, 1) != 1 ||
            write(pipes[(self + 1) % THREADS][1], &byte, 1) != 1)
            _exit(1);
    finished++;
    return NULL;
}

int main(void)
{
    pthread_t threads[THREADS];
    for (long i = 0; i < THREADS; i++)
        if (pipe(pipes[i]) != 0)
            return 1;
    for (long i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, pass_on, (void *)i);
    long spins = write(pipes[0][1], "", 1);
    while (finished < THREADS)
        spins++;
    for (long i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    printf("%ld\n", spins);
    return 0;
}
