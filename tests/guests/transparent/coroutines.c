// Eight ucontext coroutines on heap stacks yield from inside a nested call and end through
// uc_link.
// build: gcc -O2 {src} -o {out}
// exit: 0
// expect: calls work 8000
// expect: calls yield 8000
#define _GNU_SOURCE
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

#define CHECK(ok) ((ok) ? (void)0 : errx(1, "line %d: %s", __LINE__, #ok))

enum { COUNT = 8, ROUNDS = 1000, STACK_SIZE = 1 << 16 };

static ucontext_t scheduler, tasks[COUNT];
static uint64_t hash;
static int finished;

__attribute__((noipa)) void work(int value)
{
    hash = hash * 31 + value;
}

__attribute__((noipa)) void yield(int id)
{
    CHECK(swapcontext(&tasks[id], &scheduler) == 0);
}

static void task(int id)
{
    for (int i = 0; i < ROUNDS; i++) {
        work(id + i);
        yield(id);
    }
    finished++;
}

static void create(int id)
{
    getcontext(&tasks[id]);
    tasks[id].uc_stack = (stack_t){.ss_sp = malloc(STACK_SIZE), .ss_size = STACK_SIZE};
    tasks[id].uc_link = &scheduler;
    makecontext(&tasks[id], (void (*)(void))task, 1, id);
}

static void resume(int id)
{
    swapcontext(&scheduler, &tasks[id]);
}

int main(void)
{
    for (int id = 0; id < COUNT; id++)
        create(id);
    for (int turn = 0; finished < COUNT; turn++)
        resume(turn % COUNT);
    printf("hash %016lx\n", hash);
    return 0;
}
