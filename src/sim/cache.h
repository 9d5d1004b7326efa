/* cache.h - one set-associative cache that evicts the least recently used line.
 *
 * A line is an address shifted right by `line_bits`. Line 0, where nothing is mapped, marks an
 * empty slot. Recency is a time that the caller supplies and that only rises.
 *
 * Keeping each set in order would cost a mispredicted branch on every hit but one on the newest
 * line. So a first-level cache has a table of shortcuts, indexed by a line's low bits: a line that
 * is found there is in the cache, and a hit only stores the time in its shortcut. */
#pragma once

#include <stddef.h>

#include "sim/geometry.h"

enum { CACHE_SHORTCUTS = 8192 };

struct cache_entry {
    uint64_t line, used;
};

struct cache {
    uint32_t line_bits, set_mask, ways;
    /* Slots are ordered by way and not by set. In a very large cache, most ways stay empty. */
    bool by_way;
    size_t slots;
    struct cache_entry *entries; /* By slot. A line's shortcut, if it has one, has the true time. */
    uint16_t *displaced;         /* By set: how many of its lines have lost their shortcuts. */
};

struct cache_lookup {
    uint32_t slot; /* Where the line is now. It stays there until it is evicted. */
    bool hit;
};

void cache_init(struct cache *cache, struct cache_geometry geometry, bool has_shortcuts);
void cache_copy(struct cache *copy, const struct cache *cache);
void cache_free(struct cache *cache);

/* Uses a line, loading it if need be. A cache always goes with the same shortcuts, or none. */
struct cache_lookup cache_use(struct cache *cache, uint64_t line, uint64_t now);
struct cache_lookup cache_use_with_shortcuts(struct cache *cache, struct cache_entry *shortcuts,
                                             uint64_t line, uint64_t now);

/* Uses the bytes from `first` to `last` if they lie in one line that has a shortcut. If not, it
 * changes nothing and returns false. */
static inline bool cache_try_shortcut(struct cache_entry *shortcuts, unsigned line_bits,
                                      uint64_t first, uint64_t last, uint64_t now)
{
    struct cache_entry *shortcut = &shortcuts[(first >> line_bits) % CACHE_SHORTCUTS];
    if (__builtin_expect(shortcut->line != last >> line_bits, 0))
        return false;
    shortcut->used = now;
    return true;
}
