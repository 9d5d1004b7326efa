// Timer signals at 10 kHz interrupt a loop with the carry flag, general and SSE registers and
// the red zone all live. Every round must give the same checksum.
// build: gcc -O2 -mno-red-zone {src} -o {out}
// exit: 0
// expect: calls work 2001
#define _GNU_SOURCE
#include <err.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/time.h>

#define CHECK(ok) ((ok) ? (void)0 : errx(1, "line %d: %s", __LINE__, #ok))

static volatile sig_atomic_t ticks;

static void on_tick(int number)
{
    (void)number;
    __asm__ volatile("pcmpeqd %%xmm0, %%xmm0; pcmpeqd %%xmm15, %%xmm15; stc" ::
                         : "xmm0", "xmm15", "cc");
    ticks++;
}

__attribute__((noipa)) uint64_t work(void)
{
    uint64_t sum;
    __asm__ volatile("mov $1, %%eax; mov $3, %%edx; mov $5, %%esi; mov $7, %%r8d; mov $11, %%r11d\n"
                     "mov $13, %%r15d; movq %%rdx, %%xmm0; movq %%rsi, %%xmm15\n"
                     "movq $17, -128(%%rsp); mov $10000, %%ecx; clc\n"
                     "1: adc %%rdx, %%rax; adc %%rsi, %%rdx; jmp 3f\n"
                     "2: adc %%r11, %%r8; adc %%r15, %%r11; adc -128(%%rsp), %%r15\n"
                     "paddq %%xmm15, %%xmm0; dec %%ecx; jnz 1b; jmp 4f\n"
                     "3: adc %%r8, %%rsi; adc %%rax, -128(%%rsp); paddq %%xmm0, %%xmm15; jmp 2b\n"
                     "4: movq %%xmm0, %%rdx; adc %%rdx, %%rax"
                     : "=a"(sum)
                     :
                     : "rcx", "rdx", "rsi", "r8", "r11", "r15", "xmm0", "xmm15", "cc", "memory");
    return sum;
}

int main(void)
{
    uint64_t reference = work();
    signal(SIGALRM, on_tick);
    struct itimerval timer = {{0, 100}, {0, 100}};
    CHECK(setitimer(ITIMER_REAL, &timer, NULL) == 0);
    for (int i = 0; i < 2000; i++)
        CHECK(work() == reference);
    // Signals must also reach a loop that makes no calls.
    ticks = 0;
    while (ticks < 100)
        continue;
    printf("checksum %016lx\n", reference);
    return 0;
}
