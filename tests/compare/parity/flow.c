/* flow.c - each way in which C code calls, jumps and touches memory. */
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "helpers.h"

#define APART static __attribute__((noinline, noipa))

static volatile unsigned sink;
static jmp_buf escape;
static _Atomic unsigned shared;
static _Alignas(4096) unsigned char field[1 << 20];

APART unsigned leaf(unsigned value)
{
    return sink = scramble(value);
}

APART unsigned descend(unsigned depth)
{
    sink += depth ? descend(depth - 1) : 0;
    return leaf(depth) + 1;
}

APART unsigned is_odd(unsigned number);

APART unsigned is_even(unsigned number)
{
    return number ? is_odd(number - 1) : 1;
}

APART unsigned is_odd(unsigned number)
{
    return number ? is_even(number - 1) : 0;
}

APART unsigned forward(unsigned value)
{
    return leaf(value + 1);
}

APART unsigned choose(unsigned value)
{
    switch (value % 7) {
    case 0:
        return sink + 3;
    case 1:
        return sink * 5;
    case 2:
        return sink ^ value;
    case 3:
        return leaf(value) + 2;
    case 4:
        return sink >> 1;
    default:
        return 9;
    }
}

APART __attribute__((cold)) void complain(unsigned value)
{
    sink = value;
}

APART void has_cold_part(unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        if (sink == i * 3)
            complain(leaf(i));
        sink = (i + 1) * 3 * (i & 1);
    }
}

APART void dive(unsigned depth)
{
    if (!depth)
        longjmp(escape, 1);
    if (depth < 100)
        dive(depth - 1);
    sink++;
}

APART void on_signal(int number)
{
    sink += leaf(number);
}

APART void interrupted(void)
{
    long number = 62; /* kill, made here so that no library code is in between */
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(0L + getpid()), "S"(0L + SIGUSR1)
                     : "rcx", "r11");
    sink++;
}

APART int compare(const void *a, const void *b)
{
    return (*(const unsigned *)a > *(const unsigned *)b) -
           (*(const unsigned *)a < *(const unsigned *)b);
}

APART void sort(void)
{
    unsigned numbers[40];
    for (unsigned i = 0; i < 40; i++)
        numbers[i] = scramble(i);
    qsort(numbers, 40, sizeof *numbers, compare);
    sink = numbers[7];
}

/* A tail call through a stub. Its address is taken too, which puts the stub outside .plt. */
APART int parent(void)
{
    sink = (size_t)getppid & 1;
    return getppid();
}

APART void repeat_strings(size_t count)
{
    unsigned char *to = field + 4096, *from = field;
    size_t left = count;
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(left) : : "memory");
    __asm__ volatile("mov $9, %%ecx\n rep stosq" : "+D"(to) : "a"(0L) : "rcx", "memory");
    field[8192 + 32] = 1; /* The last of 33 bytes. */
    to = field + 8192;
    left = count;
    __asm__ volatile("repe cmpsb" : "+D"(to), "+S"(from), "+c"(left) : : "memory", "cc");
}

APART void atomics(void)
{
    unsigned expected = 1;
    atomic_fetch_add(&shared, 1);
    atomic_compare_exchange_strong(&shared, &expected, 5);
    sink = atomic_exchange(&shared, 0);
}

/* Far larger than the caches that the tests ask for, so its misses do not depend on the layout. */
APART void sweep(unsigned step)
{
    for (size_t at = 0; at < sizeof field; at += step)
        sink += ((volatile unsigned char *)field)[at];
    for (size_t at = 0; at < sizeof field; at += step)
        ((volatile unsigned char *)field)[at] = 0;
}

APART void work(unsigned rounds)
{
    static unsigned (*const table[])(unsigned) = {leaf, forward, descend, choose};
    for (unsigned i = 0; i < rounds; i++)
        sink += table[i % 4](i % 9) + choose(i);
    sink += is_even(9);
    has_cold_part(6);
}

int main(void)
{
    work(50);
    if (!setjmp(escape))
        dive(4);
    signal(SIGUSR1, on_signal);
    interrupted();
    sort();
    sink += parent() > 0;
    for (size_t count = 0; count < 100; count += 33)
        repeat_strings(count);
    atomics();
    sweep(64);
    sweep(24);
    work(7);
    return 0;
}
