// A blocked signal stays pending until sigsuspend() or sigwait() takes it, and the mask is
// restored afterwards.
// build: gcc -O2 {src} -o {out}
// exit: 0
// expect: calls work 100
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#define CHECK(ok) ((ok) ? (void)0 : errx(1, "line %d: %s", __LINE__, #ok))

static volatile int handled;

__attribute__((noipa)) void work(void)
{
    handled++;
}

static void handler(int number)
{
    (void)number;
    work();
}

int main(void)
{
    sigset_t blocked, none, now;
    sigemptyset(&none);
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    signal(SIGUSR1, handler);
    for (int i = 0; i < 100; i++) {
        int taken;
        kill(getpid(), SIGUSR1);
        CHECK(sigpending(&now) == 0 && sigismember(&now, SIGUSR1) && handled == i);
        CHECK(sigsuspend(&none) == -1 && errno == EINTR && handled == i + 1);
        CHECK(sigprocmask(SIG_BLOCK, NULL, &now) == 0 && sigismember(&now, SIGUSR1));
        kill(getpid(), SIGUSR1);
        CHECK(sigwait(&blocked, &taken) == 0 && taken == SIGUSR1);
    }
    printf("handled %d\n", handled);
    return 0;
}
