/* cache.c - searches a set. The loops have no exits, which would be mispredicted. */
#include "sim/cache.h"

#include <stdlib.h>

#include "base/alloc.h"

#define NO_SLOT UINT32_MAX

static void allocate(struct cache *cache)
{
    cache->lines = xcalloc(cache->slots, sizeof *cache->lines);
    cache->used = xcalloc(cache->slots, sizeof *cache->used);
}

void cache_init(struct cache *cache, struct cache_geometry geometry)
{
    const uint32_t slots = geometry.size / geometry.line;
    *cache = (struct cache){.line_bits = __builtin_ctz(geometry.line),
                            .set_mask = slots / geometry.ways - 1,
                            .ways = geometry.ways,
                            .slots = slots};
    allocate(cache);
}

void cache_copy(struct cache *copy, const struct cache *cache)
{
    *copy = *cache;
    allocate(copy);
    /* Most of a large cache is usually empty, and need not become resident. */
    for (size_t slot = 0; slot < cache->slots; slot++) {
        if (cache->lines[slot]) {
            copy->lines[slot] = cache->lines[slot];
            copy->used[slot] = cache->used[slot];
        }
    }
}

void cache_free(struct cache *cache)
{
    free(cache->lines);
    free(cache->used);
}

static inline uint32_t first_slot(const struct cache *cache, uint64_t line)
{
    return (line & cache->set_mask) * cache->ways;
}

static inline uint32_t find(const struct cache *cache, uint64_t line)
{
    uint32_t found = NO_SLOT;
    for (uint32_t slot = first_slot(cache, line), end = slot + cache->ways; slot < end; slot++)
        found = cache->lines[slot] == line ? slot : found;
    return found;
}

/* `shortcuts` may be NULL. */
static inline uint32_t find_oldest(const struct cache *cache,
                                   const struct cache_shortcut *shortcuts, uint64_t line)
{
    uint32_t oldest = 0;
    uint64_t least = UINT64_MAX;
    for (uint32_t slot = first_slot(cache, line), end = slot + cache->ways; slot < end; slot++) {
        uint64_t used = cache->used[slot];
        if (shortcuts) {
            const struct cache_shortcut shortcut = shortcuts[cache->lines[slot] % CACHE_SHORTCUTS];
            used = shortcut.line == cache->lines[slot] ? shortcut.used : used;
        }
        oldest = used < least ? slot : oldest;
        least = used < least ? used : least;
    }
    return oldest;
}

struct cache_lookup cache_use(struct cache *cache, uint64_t line, uint64_t now)
{
    const uint32_t found = find(cache, line);
    const uint32_t slot = found != NO_SLOT ? found : find_oldest(cache, NULL, line);
    cache->lines[slot] = line;
    cache->used[slot] = now;
    return (struct cache_lookup){slot, found != NO_SLOT};
}

struct cache_lookup cache_use_with_shortcuts(struct cache *cache, struct cache_shortcut *shortcuts,
                                             uint64_t line, uint64_t now)
{
    const uint32_t found = find(cache, line);
    const uint32_t slot = found != NO_SLOT ? found : find_oldest(cache, shortcuts, line);
    struct cache_shortcut *evicted = &shortcuts[cache->lines[slot] % CACHE_SHORTCUTS];
    if (evicted->line == cache->lines[slot])
        *evicted = (struct cache_shortcut){0};
    cache->lines[slot] = line;

    struct cache_shortcut *shortcut = &shortcuts[line % CACHE_SHORTCUTS];
    if (shortcut->line)
        cache->used[find(cache, shortcut->line)] = shortcut->used;
    *shortcut = (struct cache_shortcut){line, now};
    return (struct cache_lookup){slot, found != NO_SLOT};
}
