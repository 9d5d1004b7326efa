// A static musl program with threads, TLS and a signal.
// build: musl-gcc -O2 -static {src} -o {out}
// exit: 0
// expect: calls work 4001
#define _GNU_SOURCE
#include <err.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>

#define CHECK(ok) ((ok) ? (void)0 : errx(1, "line %d: %s", __LINE__, #ok))

static __thread int local;

__attribute__((noipa)) void work(void)
{
    local++;
}

static void handler(int number)
{
    (void)number;
    work();
}

static void *body(void *result)
{
    for (int i = 0; i < 1000; i++)
        work();
    *(int *)result = local;
    return NULL;
}

int main(void)
{
    pthread_t threads[4];
    int results[4];
    for (int i = 0; i < 4; i++)
        CHECK(pthread_create(&threads[i], NULL, body, &results[i]) == 0);
    for (int i = 0; i < 4; i++)
        CHECK(pthread_join(threads[i], NULL) == 0 && results[i] == 1000);
    signal(SIGUSR1, handler);
    raise(SIGUSR1);
    printf("main has %d\n", local);
    return local != 1;
}
