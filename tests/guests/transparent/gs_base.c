// The program has a GS base of its own, set by instruction and by system call. New threads inherit
// it, signal handlers see it, and calls go through it.
// build: gcc -O2 -pthread {src} -o {out}
// exit: 0
// expect: calls target 3000
#include <asm/hwcap2.h>
#include <asm/prctl.h>
#include <err.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CHECK(ok) ((ok) ? (void)0 : errx(1, "line %d: %s", __LINE__, #ok))

struct block {
    long (*function)(long);
    long value;
};

static volatile long seen_by_handler;

__attribute__((noipa)) static long target(long n)
{
    return n + 1;
}

static void *base(void)
{
    void *by_instruction, *by_call = NULL;
    __asm__ volatile("rdgsbase %0" : "=r"(by_instruction));
    CHECK(syscall(SYS_arch_prctl, ARCH_GET_GS, &by_call) == 0 && by_call == by_instruction);
    return by_call;
}

static void *work(void *expected)
{
    volatile struct block __seg_gs *volatile own = NULL;
    CHECK(base() == expected);
    for (int i = 0; i < 1000; i++)
        own->value = own->function(own->value); // NOLINT(clang-analyzer-core.NullDereference)
    return NULL;
}

static void handler(int number)
{
    long value;
    __asm__ volatile("mov %%gs:8, %0" : "=r"(value));
    seen_by_handler = value + number;
}

int main(void)
{
    static struct block first = {target, 0}, second = {target, 5};
    if (!(getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE)) {
        puts("no FSGSBASE");
        return 77;
    }
    CHECK(base() == NULL);
    CHECK(syscall(SYS_arch_prctl, ARCH_SET_GS, &first) == 0);
    work(&first);
    __asm__ volatile("wrgsbase %0" : : "r"(&second) : "memory");
    work(&second);

    pthread_t thread;
    pthread_create(&thread, NULL, work, &second);
    pthread_join(thread, NULL);
    signal(SIGUSR1, handler);
    raise(SIGUSR1);
    printf("%ld %ld %ld\n", first.value, second.value, seen_by_handler);
    return 0;
}
