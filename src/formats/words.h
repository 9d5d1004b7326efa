/* words.h - unsigned integers in the width and byte order of the machine that wrote a file. */
#pragma once

#include <stdio.h>

#include "base/cursor.h"

struct word_format {
    unsigned width; /* Of an address, in bytes. */
    bool big_endian;
};

static inline uint64_t word_load(const uint8_t *bytes, unsigned width, bool big_endian)
{
    return cursor_number(&(struct cursor){bytes, width, .big_endian = big_endian}, width);
}

/* Writes the low `width` bytes of `value`. */
static inline void word_put(FILE *out, uint64_t value, unsigned width, bool big_endian)
{
    for (unsigned i = 0; i < width; i++)
        putc_unlocked((uint8_t)(value >> 8 * (big_endian ? width - 1 - i : i)), out);
}
