/* cache.c - searches a set. Its slots fill from the first, and never become empty again. */
#include "sim/cache.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/macros.h"

enum { MOST_SLOTS_BY_SET = 1 << 18 };

static void allocate(struct cache *cache)
{
    cache->entries = xcalloc_table(cache->slots, sizeof *cache->entries);
}

void cache_init(struct cache *cache, struct cache_geometry geometry)
{
    const uint32_t slots = geometry.size / geometry.line;
    *cache = (struct cache){.line_bits = __builtin_ctz(geometry.line),
                            .set_mask = slots / geometry.ways - 1,
                            .ways = geometry.ways,
                            .slots = slots,
                            .by_way = slots > MOST_SLOTS_BY_SET};
    allocate(cache);
}

void cache_copy(struct cache *copy, const struct cache *cache)
{
    *copy = *cache;
    allocate(copy);
    /* Most of a large cache is usually empty, and need not become resident. */
    for (size_t set = 0; set <= cache->set_mask; set++) {
        size_t slot = cache->by_way ? set : set * cache->ways;
        for (uint32_t way = 0; way < cache->ways && cache->entries[slot].line; way++) {
            copy->entries[slot] = cache->entries[slot];
            slot += cache->by_way ? cache->set_mask + 1 : 1;
        }
    }
}

void cache_free(struct cache *cache)
{
    free(cache->entries);
}

/* With its way in the low bits of each time, the oldest is found without a branch to mispredict. */
static inline uint64_t older(uint64_t oldest, uint64_t used, uint32_t way)
{
    return LESSER(oldest, used * MOST_WAYS + way);
}

struct cache_lookup cache_use(struct cache *cache, uint64_t line, uint64_t now)
{
    const size_t set = line & cache->set_mask, step = cache->by_way ? cache->set_mask + 1 : 1;
    struct cache_entry *const first = cache->entries + (cache->by_way ? set : set * cache->ways);
    struct cache_entry *slot = first;
    uint64_t oldest = UINT64_MAX;
    for (uint32_t way = 0; slot->line != line && slot->line; slot += step) {
        oldest = older(oldest, slot->used, way);
        if (++way == cache->ways) {
            slot = first + oldest % MOST_WAYS * step;
            break;
        }
    }
    const bool hit = slot->line == line;
    *slot = (struct cache_entry){line, now};
    return (struct cache_lookup){slot - cache->entries, hit};
}
