/* search.h - binary search in tables whose rows start with an ascending uint64_t address. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* How many rows start at or below `address`. The last of them is the one that may contain it. */
static inline size_t rows_up_to(const void *rows, size_t count, size_t row_size, uint64_t address)
{
    size_t low = 0;
    while (low < count) {
        const size_t middle = low + (count - low) / 2;
        if (*(const uint64_t *)((const char *)rows + middle * row_size) <= address)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

#define vec_up_to(vec, address)                                                                    \
    rows_up_to((vec)->items, (vec)->count, sizeof *(vec)->items, address)
