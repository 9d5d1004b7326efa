/* memory.c - passes accesses down the levels, and models write-back, prefetching and line use. */
#include "sim/memory.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/macros.h"

enum { USE_PIECES = 32, PAGE_BITS = 12, PREFETCH_AFTER = 2, PREFETCH_DISTANCE = 5 };

struct line_use {
    uint64_t accesses;
    uint32_t pieces; /* A bit for each 32nd of the line that was touched. */
    uint32_t owner;
    uint32_t last_level_slot;
};

static void allocate_extras(struct memory *memory)
{
    if (memory->options.write_back)
        memory->dirty = xcalloc(memory->caches[CACHE_LL].slots, sizeof *memory->dirty);
    for (int level = 0; memory->options.use && level < CACHE_LEVELS; level++)
        memory->uses[level] = xcalloc(memory->caches[level].slots, sizeof(struct line_use));
}

struct memory *memory_new(const struct memory_options *options)
{
    struct memory *memory = xcalloc(1, sizeof *memory);
    memory->options = *options;
    memory->shortest_line = LONGEST_LINE;
    for (int level = 0; level < CACHE_LEVELS; level++) {
        cache_init(&memory->caches[level], options->levels[level]);
        memory->shortest_line = LESSER(memory->shortest_line, options->levels[level].line);
    }
    allocate_extras(memory);
    return memory;
}

struct memory *memory_copy(const struct memory *memory)
{
    struct memory *copy = memcpy(xrealloc(NULL, 1, sizeof *copy), memory, sizeof *copy);
    allocate_extras(copy);
    for (int level = 0; level < CACHE_LEVELS; level++) {
        const struct cache *cache = &memory->caches[level];
        cache_copy(&copy->caches[level], cache);
        if (copy->uses[level])
            memcpy(copy->uses[level], memory->uses[level], cache->slots * sizeof(struct line_use));
    }
    if (copy->dirty)
        memcpy(copy->dirty, memory->dirty, memory->caches[CACHE_LL].slots * sizeof *copy->dirty);
    return copy;
}

void memory_free(struct memory *memory)
{
    if (!memory)
        return;
    for (int level = 0; level < CACHE_LEVELS; level++) {
        cache_free(&memory->caches[level]);
        free(memory->uses[level]);
    }
    free(memory->dirty);
    free(memory);
}

static inline enum access_outcome use_last_level(struct memory *memory, uint64_t line, bool writes)
{
    const struct cache_lookup found = cache_use(&memory->caches[CACHE_LL], line, ++memory->clock);
    if (!memory->dirty)
        return found.hit ? MISSED_FIRST : MISSED_LAST;
    const bool was_dirty = memory->dirty[found.slot];
    memory->dirty[found.slot] = writes || (found.hit && was_dirty);
    return found.hit ? MISSED_FIRST : was_dirty ? EVICTED_DIRTY : MISSED_LAST;
}

static inline enum access_outcome access_last_level(struct memory *memory, uint64_t first,
                                                    uint64_t last, bool writes)
{
    const unsigned bits = memory->caches[CACHE_LL].line_bits;
    const enum access_outcome outcome = use_last_level(memory, first >> bits, writes);
    if (first >> bits == last >> bits)
        return outcome;
    const enum access_outcome second = use_last_level(memory, last >> bits, writes);
    return GREATER(outcome, second);
}

static void prefetch(struct memory *memory, uint64_t address)
{
    const uint64_t line = address >> memory->caches[CACHE_LL].line_bits;
    __auto_type stream = &memory->streams[(address >> PAGE_BITS) % PREFETCH_STREAMS];
    const int64_t step = (int64_t)(line - stream->line);
    if (step == 0)
        return;
    const bool goes_on = (step == 1 && stream->run >= 0) || (step == -1 && stream->run <= 0);
    stream->run = goes_on ? stream->run + step : 0;
    stream->line = line;
    if (labs(stream->run) >= PREFETCH_AFTER)
        use_last_level(memory, line + step * PREFETCH_DISTANCE, false);
}

/* Ends the stay of the line in `slot`. What a first level saw of it counts for the last too. */
static void judge(struct memory *memory, enum cache_level level, uint32_t slot)
{
    struct line_use *use = &memory->uses[level][slot];
    if (!use->accesses)
        return;
    const uint32_t piece_size = memory->options.levels[level].line / USE_PIECES;
    const struct line_verdict verdict = {
        .owner = use->owner,
        .last_level = level == CACHE_LL,
        .access_cost = 1000 / use->accesses,
        .unused_bytes = __builtin_popcount(~use->pieces) * piece_size,
    };
    memory->on_verdict(memory->context, &verdict);
    if (level != CACHE_LL) {
        struct line_use *below = &memory->uses[CACHE_LL][use->last_level_slot];
        below->accesses += use->accesses;
        below->pieces |= use->pieces;
    }
    *use = (struct line_use){0};
}

/* The bytes from `first` to `last` lie in one line of `level`. */
static enum access_outcome access_measuring_use(struct memory *memory, enum cache_level level,
                                                uint64_t first, uint64_t last, uint32_t owner)
{
    const unsigned bits = memory->caches[level].line_bits;
    const struct cache_lookup found =
        cache_use(&memory->caches[level], first >> bits, ++memory->clock);
    struct line_use *use = &memory->uses[level][found.slot];
    enum access_outcome outcome = HIT;
    if (!found.hit) {
        judge(memory, level, found.slot);
        struct cache *last_level = &memory->caches[CACHE_LL];
        const struct cache_lookup below =
            cache_use(last_level, first >> last_level->line_bits, ++memory->clock);
        if (!below.hit) {
            judge(memory, CACHE_LL, below.slot);
            memory->uses[CACHE_LL][below.slot].owner = owner;
        }
        *use = (struct line_use){.owner = owner, .last_level_slot = below.slot};
        outcome = below.hit ? MISSED_FIRST : MISSED_LAST;
    }
    const unsigned piece_bits = bits - __builtin_ctz(USE_PIECES);
    use->pieces |= UINT32_MAX << (first >> piece_bits) % USE_PIECES &
                   UINT32_MAX >> (USE_PIECES - 1 - (last >> piece_bits) % USE_PIECES);
    use->accesses++;
    return outcome;
}

enum access_outcome memory_miss(struct memory *memory, uint64_t first, uint64_t last, bool writes)
{
    if (memory->options.prefetch)
        prefetch(memory, first);
    return access_last_level(memory, first, last, writes);
}

static bool hits_first_level(struct memory *memory, enum cache_level level, uint64_t first,
                             uint64_t last)
{
    struct cache *cache = &memory->caches[level];
    const unsigned bits = cache->line_bits;
    const bool hit = cache_use(cache, first >> bits, ++memory->clock).hit;
    return (first >> bits == last >> bits || cache_use(cache, last >> bits, ++memory->clock).hit) &&
           hit;
}

enum access_outcome memory_access(struct memory *memory, enum access_kind kind, uint64_t address,
                                  unsigned size, uint32_t owner)
{
    const uint64_t last = address + size - 1;
    const enum cache_level level = kind == ACCESS_FETCH ? CACHE_I1 : CACHE_D1;
    if (memory->options.use) {
        const uint64_t second = ALIGN_DOWN(last, memory->options.levels[level].line);
        const bool spans = second > address;
        const enum access_outcome outcome =
            access_measuring_use(memory, level, address, spans ? second - 1 : last, owner);
        const enum access_outcome rest =
            spans ? access_measuring_use(memory, level, second, last, owner) : HIT;
        return GREATER(outcome, rest);
    }
    const bool writes = kind == ACCESS_WRITE && memory->dirty;
    if (!hits_first_level(memory, level, address, last))
        return memory_miss(memory, address, last, writes);
    if (writes)
        access_last_level(memory, address, last, true);
    return HIT;
}

void memory_judge_remaining(struct memory *memory)
{
    for (int level = 0; memory->options.use && level < CACHE_LEVELS; level++)
        for (size_t slot = 0; slot < memory->caches[level].slots; slot++)
            judge(memory, level, slot);
}
