// A handler runs on the alternate stack only when it asked for it, and sigaltstack() says so.
// build: gcc -O2 {src} -o {out}
// exit: 0
// expect: calls work 200
#define _GNU_SOURCE
#include <err.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>

#define CHECK(ok) ((ok) ? (void)0 : errx(1, "line %d: %s", __LINE__, #ok))

static char alternate[1 << 16];
static volatile int inside, reported;

__attribute__((noipa)) void work(const char *local)
{
    stack_t now;
    sigaltstack(NULL, &now);
    inside += (uintptr_t)local - (uintptr_t)alternate < sizeof alternate;
    reported += now.ss_flags == SS_ONSTACK;
}

static void handler(int number)
{
    char local = number;
    work(&local);
}

int main(void)
{
    stack_t stack = {.ss_sp = alternate, .ss_size = sizeof alternate}, old;
    CHECK(sigaltstack(&stack, &old) == 0 && old.ss_flags == SS_DISABLE);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = handler}, NULL);
    for (int i = 0; i < 100; i++) {
        raise(SIGUSR1);
        raise(SIGUSR2);
    }
    printf("inside %d, reported %d\n", inside, reported);
    return inside != 100 || reported != 100;
}
