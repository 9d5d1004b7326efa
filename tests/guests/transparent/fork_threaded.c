// A process forks while its other threads are busy. The children run code that nothing ran
// before.
// build: gcc -O2 -pthread {src} -o {out}
// processes: several
// exit: 0
// expect: calls child_work 1000
#define _GNU_SOURCE
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(ok) ((ok) ? (void)0 : errx(1, "line %d: %s", __LINE__, #ok))

static atomic_bool stop;

__attribute__((noipa)) int child_work(int value)
{
    return value + 1;
}

static void *busy(void *unused)
{
    char text[64];
    for (int i = 0; !stop; i++) {
        snprintf(text, sizeof text, "%d %g", i, i / 7.0);
        sched_yield();
    }
    return unused;
}

int main(void)
{
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        CHECK(pthread_create(&threads[i], NULL, busy, NULL) == 0);
    for (int i = 0; i < 10; i++) {
        int status = 0;
        pid_t child = fork();
        if (child == 0) {
            for (int j = 0; j < 100; j++)
                status = child_work(status);
            _exit(status);
        }
        CHECK(waitpid(child, &status, 0) == child && status == W_EXITCODE(100, 0));
    }
    stop = true;
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    puts("10 children");
    return 0;
}
