/* memory.h - first-level instruction and data caches in front of one last-level cache.
 *
 * Writes allocate. An access that spans two lines is one access, which misses if either line does.
 * Addresses are virtual, and all threads of a process share the caches. */
#pragma once

#include "sim/cache.h"

struct memory_options {
    struct cache_geometry levels[CACHE_LEVELS];
    bool write_back; /* Writes go through to the last level, which keeps dirty lines. */
    bool prefetch;   /* Runs of first-level misses fetch ahead into the last level. */
    bool use;        /* Measures how well lines are used. It excludes the other two. */
};

enum access_kind { ACCESS_FETCH, ACCESS_READ, ACCESS_WRITE };

/* Each implies the ones before it, but for the first. */
enum access_outcome { HIT, MISSED_FIRST, MISSED_LAST, EVICTED_DIRTY };

/* How a line was used between its load and its eviction. */
struct line_verdict {
    uint32_t owner; /* As given for the access that loaded it. */
    bool last_level;
    uint32_t access_cost; /* 1000 divided by the number of accesses. */
    uint32_t unused_bytes;
};

enum { PREFETCH_STREAMS = 8 };

struct memory {
    uint64_t clock;
    struct memory_options options;
    uint32_t shortest_line;
    struct cache caches[CACHE_LEVELS];
    bool *dirty;                         /* By slot of the last level. */
    struct line_use *uses[CACHE_LEVELS]; /* By slot. */
    struct {
        uint64_t line;
        int64_t run; /* Steps to the next line in a row; negative when going down. */
    } streams[PREFETCH_STREAMS];

    /* With `use`, the caller sets these. */
    void (*on_verdict)(void *context, const struct line_verdict *verdict);
    void *context;
};

struct memory *memory_new(const struct memory_options *options);
struct memory *memory_copy(const struct memory *memory);
void memory_free(struct memory *memory); /* Accepts NULL. */

/* `size` is from 1 to `shortest_line`. */
enum access_outcome memory_access(struct memory *memory, enum access_kind kind, uint64_t address,
                                  unsigned size, uint32_t owner);

/* Whether a first-level hit matters to nothing but the first level. Then that may be simulated
 * elsewhere, with memory_miss() for the accesses that miss there. */
static inline bool memory_needs_only_misses(const struct memory_options *options)
{
    return !options->write_back && !options->use;
}

enum access_outcome memory_miss(struct memory *memory, uint64_t first, uint64_t last, bool writes);

/* Gives the verdict on every line that is still cached. */
void memory_judge_remaining(struct memory *memory);
