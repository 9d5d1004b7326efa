// Threads run more code than a small code cache holds, with calls open, while one of them sleeps in
// a system call, a timer ticks and a child is forked.
// build: gcc -O2 -pthread -fno-optimize-sibling-calls {src} -o {out}
// processes: several
// exit: 0
// expect: calls ballast 13
// expect: self ballast 104013
// expect: calls descend 52
#include <err.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(ok) ((ok) ? (void)0 : errx(1, "line %d: %s", __LINE__, #ok))

enum { THREADS = 3, ROUNDS = 4 };

void ballast(void);
__asm__(".text; .type ballast, @function; ballast:"
        ".rept 8000; jo .+2; .endr; ret; .size ballast, . - ballast");

static int wake[2];

__attribute__((noipa)) static void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    else
        ballast();
}

static void *work(void *unused)
{
    for (int i = 0; i < ROUNDS; i++)
        descend(3);
    return unused;
}

static void *sleep_in_read(void *unused)
{
    CHECK(read(wake[0], &(char){0}, 1) == 1);
    return unused;
}

static void tick(int number)
{
    (void)number;
}

int main(void)
{
    pthread_t sleeper, workers[THREADS];
    CHECK(pipe(wake) == 0);
    signal(SIGALRM, tick);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
    pthread_create(&sleeper, NULL, sleep_in_read, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&workers[i], NULL, work, NULL);
    if (fork() == 0) {
        descend(3);
        _exit(0);
    }
    int status;
    CHECK(wait(&status) > 0 && status == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(workers[i], NULL);
    CHECK(write(wake[1], "", 1) == 1);
    pthread_join(sleeper, NULL);
    puts("done");
    return 0;
}
