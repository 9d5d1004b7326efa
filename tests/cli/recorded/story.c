/* One scene for each way in which control can move. The first argument chooses. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#define APART static __attribute__((noipa))

static volatile int sink;
static volatile long count;
static jmp_buf escape;
static ucontext_t home, away;

static inline __attribute__((always_inline)) void bump(void)
{
    sink++;
}

APART void leaf(void)
{
    bump();
}

APART void tail(void)
{
    leaf();
}

APART __attribute__((cold)) void rare(void)
{
    sink++;
}

APART void calls(void)
{
    tail();
    if (count) {
        rare();
        sink += 3;
    }
    leaf();
    sink++;
}

APART void jump_out(void)
{
    _longjmp(escape, 1);
}

APART void unwinding(void)
{
    if (!_setjmp(escape))
        jump_out();
    leaf();
    sink++;
}

APART void handler(int signal)
{
    leaf();
    sink += signal;
}

APART void signals(void)
{
    signal(SIGUSR1, handler);
    kill(getpid(), SIGUSR1);
    sink++;
}

APART void guest(void)
{
    swapcontext(&away, &home);
    leaf();
    swapcontext(&away, &home);
    sink++;
}

APART void coroutines(void)
{
    static char stack[1 << 16];
    getcontext(&away);
    away.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&away, guest, 0);
    swapcontext(&home, &away);
    swapcontext(&home, &away);
    sink++;
}

APART void *repeat(void *nothing)
{
    for (long i = 0; i < count; i++)
        tail();
    return nothing;
}

APART void threads(void)
{
    for (int i = 0; i < 100; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, repeat, NULL);
        pthread_join(thread, NULL);
    }
}

// NOLINTBEGIN(misc-no-recursion)
APART void descend(long depth)
{
    if (depth > 0)
        descend(depth - 1);
    sink++;
}

APART void pong(long left);

APART void ping(long left)
{
    if (left > 0)
        pong(left - 1);
}

APART void pong(long left)
{
    if (left > 0)
        ping(left - 1);
}
// NOLINTEND(misc-no-recursion)

APART void recursion(void)
{
    descend(count);
    ping(count);
    sink++;
}

APART void crash(void)
{
    repeat(NULL);
    __builtin_trap();
}

APART void killed(void)
{
    repeat(NULL);
    kill(getpid(), SIGKILL);
    sink++;
}

APART void waiting(void)
{
    repeat(NULL);
    sink += (int)write(STDOUT_FILENO, "ready\n", strlen("ready\n"));
    sink += (int)read(STDIN_FILENO, &(char){0}, 1);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"calls", calls},           {"unwinding", unwinding}, {"signals", signals},
                  {"coroutines", coroutines}, {"threads", threads},     {"recursion", recursion},
                  {"crash", crash},           {"killed", killed},       {"waiting", waiting}};
    count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof *scenes; i++)
        if (strcmp(argv[1], scenes[i].name) == 0)
            scenes[i].play();
    fputs("the end\n", stderr);
}
