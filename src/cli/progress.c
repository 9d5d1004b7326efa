/* progress.c - a thread that rewrites one line each second. */
#include "cli/progress.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

static pthread_t thread;
static sem_t done;
static bool running;

static void *show(void *activity)
{
    struct timespec next;
    clock_gettime(CLOCK_MONOTONIC, &next);
    int seconds = 0;
    for (next.tv_sec++; TEMP_FAILURE_RETRY(sem_clockwait(&done, CLOCK_MONOTONIC, &next)) != 0;
         next.tv_sec++)
        fprintf(stderr, "\rquern: %s (%d s)", (const char *)activity, ++seconds);
    if (seconds)
        fputs("\r\033[K", stderr);
    return NULL;
}

void progress_start(const char *activity)
{
    running = isatty(STDERR_FILENO) && sem_init(&done, 0, 0) == 0 &&
              pthread_create(&thread, NULL, show, (void *)activity) == 0;
}

void progress_stop(void)
{
    if (running) {
        sem_post(&done);
        pthread_join(thread, NULL);
    }
    running = false;
}
