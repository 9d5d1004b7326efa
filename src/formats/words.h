/* words.h - unsigned integers in the width and byte order of the machine that wrote a file. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct word_format {
    unsigned width; /* Of an address, in bytes. */
    bool big_endian;
};

static inline uint64_t word_load(const uint8_t *bytes, unsigned width, bool big_endian)
{
    uint64_t value = 0;
    for (unsigned i = 0; i < width; i++)
        value = value << 8 | bytes[big_endian ? i : width - 1 - i];
    return value;
}

/* Writes the low `width` bytes of `value`. */
static inline void word_put(FILE *out, uint64_t value, unsigned width, bool big_endian)
{
    for (unsigned i = 0; i < width; i++)
        putc_unlocked((uint8_t)(value >> 8 * (big_endian ? width - 1 - i : i)), out);
}
