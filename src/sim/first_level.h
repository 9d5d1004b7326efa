/* first_level.h - a first-level cache, laid out so that translated code can decide most hits.
 *
 * Each slot has a line's address and the time of its last use. A line's low bits choose a *hint*,
 * the distance from that hint to the slot where such a line was last found. A hint may be wrong,
 * and zeroed memory is an empty cache. Needs no libc. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"
#include "sim/geometry.h"
#include "wire/message.h"

enum { FIRST_LEVEL_HINTS = 1 << 14, FIRST_LEVEL_SLOTS = 1 << 14, FIRST_LEVEL_WAYS = 64 };

struct first_level {
    int64_t hints[FIRST_LEVEL_HINTS];
    uint64_t lines[FIRST_LEVEL_SLOTS];
    /* Keeps a slot's two words from sharing their low address bits, which would stall the CPU. */
    uint64_t skew[FIRST_LEVEL_WAYS * 5];
    /* A hint of 0 passes for a slot with line 0. Its time goes here. */
    uint64_t stray_times[FIRST_LEVEL_HINTS];
    uint64_t times[FIRST_LEVEL_SLOTS];
};

enum {
    FIRST_LEVEL_TIME = offsetof(struct first_level, times) - offsetof(struct first_level, lines)
};

static inline struct cache_shape first_level_shape_of(struct cache_geometry geometry)
{
    return (struct cache_shape){geometry.size / geometry.line / geometry.ways, geometry.ways,
                                __builtin_ctz(geometry.line)};
}

static inline size_t first_level_slots(struct cache_shape shape)
{
    return (size_t)shape.sets * shape.ways;
}

static inline bool first_level_fits(struct cache_shape shape)
{
    return shape.ways <= FIRST_LEVEL_WAYS && first_level_slots(shape) <= FIRST_LEVEL_SLOTS;
}

/* Uses the line of `address`, loading it if need be, and returns whether it was there. With its way
 * in the low bits of each time, the slot is found without a branch to mispredict. */
static inline bool first_level_use_line(struct first_level *level, struct cache_shape shape,
                                        uint64_t address, uint64_t now)
{
    const uint64_t number = address >> shape.line_bits, line = number << shape.line_bits;
    int64_t *hint = &level->hints[number % FIRST_LEVEL_HINTS];
    size_t slot = (hint + *hint / (int64_t)sizeof *hint) - (int64_t *)level->lines;
    if (!*hint || level->lines[slot] != line) {
        const size_t first = (number & (shape.sets - 1)) * shape.ways;
        uint64_t best = UINT64_MAX;
        for (size_t way = 0; way < shape.ways; way++) {
            const uint64_t rank =
                level->lines[first + way] == line ? 0 : level->times[first + way] + 1;
            best = LESSER(best, rank * FIRST_LEVEL_WAYS + way);
        }
        slot = first + best % FIRST_LEVEL_WAYS;
        *hint = (char *)&level->lines[slot] - (char *)hint;
    }
    const bool hit = level->lines[slot] == line;
    level->lines[slot] = line;
    level->times[slot] = now;
    return hit;
}

/* An access that spans two lines misses if either does. `*now` is the latest time in the cache. */
static inline bool first_level_use(struct first_level *level, struct cache_shape shape,
                                   uint64_t address, unsigned size, uint64_t *now)
{
    const uint64_t last = address + size - 1;
    const bool hit = first_level_use_line(level, shape, address, ++*now);
    return (!((address ^ last) >> shape.line_bits) ||
            first_level_use_line(level, shape, last, ++*now)) &&
           hit;
}
