/* cursor.h - reads the fields of binary structures in turn, in either byte order. Reading
 * past the end gives zeros and sets `overrun`, so that a caller checks once. */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct cursor {
    const uint8_t *at;
    size_t left;
    bool big_endian, overrun;
};

/* Consumes `count` items of `size` bytes, and returns a cursor over them. */
static inline struct cursor cursor_take(struct cursor *cursor, uint64_t count, size_t size)
{
    uint64_t total;
    if (__builtin_mul_overflow(count, size, &total) || total > cursor->left) {
        cursor->overrun = true;
        cursor->left = total = 0;
    }
    const struct cursor part = {cursor->at, total, cursor->big_endian, cursor->overrun};
    cursor->at += total;
    cursor->left -= total;
    return part;
}

/* An unsigned number of 1 to 8 bytes. */
static inline uint64_t cursor_number(struct cursor *cursor, size_t size)
{
    const struct cursor field = cursor_take(cursor, 1, size);
    uint64_t value = 0;
    if (field.left != size || size == 0)
        return 0;
    memcpy(&value, field.at, size);
    return cursor->big_endian ? be64toh(value) >> (64 - 8 * size) : le64toh(value);
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
    return cursor_number(cursor, sizeof(uint32_t));
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
    return cursor_number(cursor, sizeof(uint64_t));
}

/* Consumes a field of `size` bytes that holds a terminated string. */
static inline const char *cursor_string(struct cursor *cursor, size_t size)
{
    const struct cursor field = cursor_take(cursor, 1, size);
    if (field.left && memchr(field.at, 0, field.left))
        return (const char *)field.at;
    cursor->overrun = true;
    return "";
}
