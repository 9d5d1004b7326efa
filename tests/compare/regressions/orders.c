/* orders.c - a small program with regressions that the macro PLANT switches on. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NONE, DEARER_LOOP, MORE_CALLS, NEW_ALLOCATION };
enum { ORDERS = 2000, TEXT_SIZE = 32 };

#ifndef PLANT
#define PLANT NONE
#endif
#ifndef INLINING
#define INLINING always_inline
#endif
#define APART __attribute__((noinline))

static volatile unsigned sink;

static inline __attribute__((INLINING)) unsigned scramble(unsigned value)
{
    value ^= value >> 7;
    value *= 2654435761U;
    return value ^ value >> 11;
}

static APART unsigned checksum(const char *text)
{
    unsigned sum = 0;
    for (; *text; text++) {
        sum = scramble(sum + (unsigned char)*text);
        if (PLANT == DEARER_LOOP)
            sum += sum % 1009 + sum % 13;
    }
    return sum;
}

static APART void validate(const char *text)
{
    sink += (unsigned)strtoul(text + strcspn(text, "0123456789"), NULL, 10);
}

static APART void submit(const char *text)
{
    validate(text);
    if (PLANT == MORE_CALLS)
        validate(text);
    sink += checksum(text);
}

static APART void label(int order)
{
    char local[TEXT_SIZE];
    char *text = PLANT == NEW_ALLOCATION ? malloc(TEXT_SIZE) : local;
    snprintf(text, TEXT_SIZE, "order number %d", order);
    submit(text);
    if (PLANT == NEW_ALLOCATION)
        free(text);
}

int main(void)
{
    for (int order = 0; order < ORDERS; order++)
        label(order);
    return 0;
}
