/* cache.c - searches a set. Its slots fill from the first, and never become empty again. */
#include "sim/cache.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/macros.h"

enum { MOST_SLOTS_BY_SET = 1 << 18 };

static void allocate(struct cache *cache)
{
    cache->entries = xcalloc(cache->slots, sizeof *cache->entries);
    cache->displaced = xcalloc(cache->set_mask + 1, sizeof *cache->displaced);
}

void cache_init(struct cache *cache, struct cache_geometry geometry, bool has_shortcuts)
{
    const uint32_t slots = geometry.size / geometry.line;
    *cache = (struct cache){.line_bits = __builtin_ctz(geometry.line),
                            .set_mask = slots / geometry.ways - 1,
                            .ways = geometry.ways,
                            .slots = slots,
                            .by_way = !has_shortcuts && slots > MOST_SLOTS_BY_SET};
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
        if (cache->displaced[set])
            copy->displaced[set] = cache->displaced[set];
    }
}

void cache_free(struct cache *cache)
{
    free(cache->entries);
    free(cache->displaced);
}

static inline struct cache_entry *set_of(const struct cache *cache, uint64_t line)
{
    return cache->entries + (line & cache->set_mask) * cache->ways;
}

/* The way that holds `line`, or else an empty one; or else `ways`. */
static inline uint32_t find(const struct cache *cache, const struct cache_entry *set, uint64_t line)
{
    uint32_t way = 0;
    while (way < cache->ways && set[way].line != line && set[way].line)
        way++;
    return way;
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

/* For a set that is full, and in which every line has a shortcut. */
static inline uint32_t oldest_by_shortcuts(const struct cache *cache, const struct cache_entry *set,
                                           const struct cache_entry *shortcuts)
{
    uint64_t oldest = UINT64_MAX;
    for (uint32_t way = 0; way < cache->ways; way++)
        oldest = older(oldest, shortcuts[set[way].line % CACHE_SHORTCUTS].used, way);
    return oldest % MOST_WAYS;
}

static uint32_t find_or_choose(const struct cache *cache, const struct cache_entry *set,
                               const struct cache_entry *shortcuts, uint64_t line)
{
    const uint32_t found = find(cache, set, line);
    uint64_t oldest = UINT64_MAX;
    for (uint32_t way = 0; found == cache->ways && way < cache->ways; way++) {
        const struct cache_entry *shortcut = &shortcuts[set[way].line % CACHE_SHORTCUTS];
        oldest = older(oldest, (shortcut->line == set[way].line ? shortcut : &set[way])->used, way);
    }
    return found < cache->ways ? found : oldest % MOST_WAYS;
}

struct cache_lookup cache_use_with_shortcuts(struct cache *cache, struct cache_entry *shortcuts,
                                             uint64_t line, uint64_t now)
{
    struct cache_entry *set = set_of(cache, line), *shortcut = &shortcuts[line % CACHE_SHORTCUTS];
    uint16_t *displaced = &cache->displaced[line & cache->set_mask];
    const bool surely_misses = !*displaced && shortcut->line != line && set[cache->ways - 1].line;
    struct cache_entry *slot = set + (surely_misses ? oldest_by_shortcuts(cache, set, shortcuts)
                                                    : find_or_choose(cache, set, shortcuts, line));
    const bool hit = slot->line == line;
    struct cache_entry *previous = &shortcuts[slot->line % CACHE_SHORTCUTS];
    if (previous->line == slot->line)
        previous->line = 0;
    else
        *displaced -= slot->line != 0;
    slot->line = line;

    if (shortcut->line) {
        struct cache_entry *other = set_of(cache, shortcut->line);
        other[find(cache, other, shortcut->line)].used = shortcut->used;
        cache->displaced[shortcut->line & cache->set_mask]++;
    }
    *shortcut = (struct cache_entry){line, now};
    return (struct cache_lookup){slot - cache->entries, hit};
}
