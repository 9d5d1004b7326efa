// Handlers interrupt handlers, and sa_mask holds a signal back until its handler returns.
// build: gcc -O2 {src} -o {out}
// exit: 0
// expect: calls note 250
#define _GNU_SOURCE
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#define CHECK(ok) ((ok) ? (void)0 : errx(1, "line %d: %s", __LINE__, #ok))

static char order[8];
static volatile int length;

__attribute__((noipa)) void note(char event)
{
    order[length++] = event;
}

static void deferred(int number)
{
    (void)number;
    note('h');
}

static void inner(int number)
{
    (void)number;
    note('i');
    raise(SIGHUP);
    note('I');
}

static void outer(int number)
{
    (void)number;
    note('o');
    raise(SIGUSR2);
    note('O');
}

int main(void)
{
    struct sigaction action = {.sa_handler = outer};
    sigaddset(&action.sa_mask, SIGHUP);
    sigaction(SIGUSR1, &action, NULL);
    signal(SIGUSR2, inner);
    signal(SIGHUP, deferred);
    for (int i = 0; i < 50; i++) {
        length = 0;
        raise(SIGUSR1);
        CHECK(strcmp(order, "oiIOh") == 0);
    }
    puts(order);
    return 0;
}
