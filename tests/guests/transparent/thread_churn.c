// 3,000 short-lived threads, four at a time. The counts of finished threads must be kept.
// build: gcc -O2 -pthread {src} -o {out}
// exit: 0
// expect: calls work 3000
#define _GNU_SOURCE
#include <err.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#define CHECK(ok) ((ok) ? (void)0 : errx(1, "line %d: %s", __LINE__, #ok))

static atomic_long sum;

__attribute__((noipa)) void work(long value)
{
    sum += value;
}

static void *body(void *value)
{
    work((long)value);
    return NULL;
}

int main(void)
{
    for (long next = 0; next < 3000;) {
        pthread_t threads[4];
        for (int i = 0; i < 4; i++)
            CHECK(pthread_create(&threads[i], NULL, body, (void *)next++) == 0);
        for (int i = 0; i < 4; i++)
            pthread_join(threads[i], NULL);
    }
    printf("sum %ld\n", (long)sum);
    return sum != 4498500;
}
