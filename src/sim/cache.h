/* cache.h - one set-associative cache that evicts the least recently used line.
 *
 * A line is an address shifted right by `line_bits`. Line 0, where nothing is mapped, marks an
 * empty slot. Recency is a time that the caller supplies and that only rises.
 */
#pragma once

#include <stddef.h>

#include "sim/geometry.h"

struct cache_entry {
    uint64_t line, used;
};

struct cache {
    uint32_t line_bits, set_mask, ways;
    /* Slots are ordered by way and not by set. In a very large cache, most ways stay empty. */
    bool by_way;
    size_t slots;
    struct cache_entry *entries; /* By slot. */
};

struct cache_lookup {
    uint32_t slot; /* Where the line is now. It stays there until it is evicted. */
    bool hit;
};

void cache_init(struct cache *cache, struct cache_geometry geometry);
void cache_copy(struct cache *copy, const struct cache *cache);
void cache_free(struct cache *cache);

/* Uses a line, loading it if need be. */
struct cache_lookup cache_use(struct cache *cache, uint64_t line, uint64_t now);
