/* split.c - spends 60, 30 and 10 percent of its time in three functions, two calls below main.
 * Usage: split SECONDS, of processor time. */
#include <stdlib.h>
#include <time.h>

static volatile unsigned long sink;

static __attribute__((noinline)) unsigned long spin(unsigned long turns)
{
    unsigned long value = sink;
    while (turns--)
        value = value * value + 1;
    return value;
}

/* The lengths vary, so that the rounds cannot keep step with the sampling clock. */
#define SHARE(name, parts)                                                                         \
    static __attribute__((noinline)) void name(unsigned long unit)                                 \
    {                                                                                              \
        sink = spin((parts)*unit);                                                                 \
    }

SHARE(sixty, 6)
SHARE(thirty, 3)
SHARE(ten, 1)

int main(int argc, char **argv)
{
    const double seconds = argc > 1 ? strtod(argv[1], NULL) : 1;
    for (unsigned long round = 0; (double)clock() < seconds * CLOCKS_PER_SEC; round++) {
        const unsigned long unit = 1000000 + round * 7919 % 500000;
        sixty(unit);
        thirty(unit);
        ten(unit);
    }
    return 0;
}
