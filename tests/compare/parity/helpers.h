/* helpers.h - code that is inlined from another file. */
static inline __attribute__((always_inline)) unsigned scramble(unsigned value)
{
    value ^= value >> 7;
    return value * 2654435761u;
}
