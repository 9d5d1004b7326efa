/* Makes as many calls as its argument says, at depths from 1 to 8, with little work between them.
 */
#include <stdio.h>
#include <stdlib.h>

enum { DEPTH = 8 };

// NOLINTNEXTLINE(misc-no-recursion)
__attribute__((noipa)) static unsigned mix(unsigned value, int depth)
{
    const unsigned inner = depth > 1 ? mix(value * 3 + 1, depth - 1) : value;
    return inner ^ inner >> 3;
}

int main(int argc, char **argv)
{
    unsigned value = 1;
    for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 0; left > 0; left -= DEPTH)
        value = mix(value, DEPTH);
    printf("%u\n", value);
}
