/* models_test.c - the cache and branch models against plain references, on seeded random input. */
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/macros.h"
#include "sim/first_level.h"
#include "sim/memory.h"
#include "sim/predictor.h"
#include "support/unit.h"

enum { ROUNDS = 60, ACCESSES = 20000, OWNERS = 4, MOST_BYTES = 128 };

/* The reference keeps each set as a list, newest first, and marks used bytes one by one. */
struct plain_line {
    uint64_t line, accesses;
    bool dirty, bytes[MOST_BYTES];
    uint32_t owner;
};

struct plain_cache {
    struct cache_geometry shape;
    struct plain_line *lines;
};

struct verdict_sums {
    uint64_t costs[OWNERS][2], unused[OWNERS][2];
};

struct plain_memory {
    struct memory_options options;
    struct plain_cache caches[CACHE_LEVELS];
    uint64_t stream_lines[PREFETCH_STREAMS];
    int ups[PREFETCH_STREAMS], downs[PREFETCH_STREAMS];
    struct verdict_sums sums;
};

static struct plain_line *plain_set(struct plain_cache *cache, uint64_t line)
{
    const uint32_t sets = cache->shape.size / cache->shape.line / cache->shape.ways;
    return cache->lines + line % sets * cache->shape.ways;
}

/* Afterwards the line is first in its set. `evicted` is set on a miss. */
static bool plain_use(struct plain_cache *cache, uint64_t line, struct plain_line *evicted)
{
    struct plain_line *set = plain_set(cache, line);
    uint32_t way = 0;
    while (way < cache->shape.ways - 1 && set[way].line != line)
        way++;
    *evicted = set[way];
    memmove(set + 1, set, way * sizeof *set);
    set[0] = evicted->line == line ? *evicted : (struct plain_line){.line = line};
    return evicted->line == line;
}

static enum access_outcome plain_last_level(struct plain_memory *memory, uint64_t line, bool writes)
{
    struct plain_line evicted;
    const bool hit = plain_use(&memory->caches[CACHE_LL], line, &evicted);
    plain_set(&memory->caches[CACHE_LL], line)->dirty |= writes;
    return hit ? MISSED_FIRST : evicted.dirty ? EVICTED_DIRTY : MISSED_LAST;
}

static void plain_prefetch(struct plain_memory *memory, uint64_t address)
{
    const uint64_t line = address / memory->options.levels[CACHE_LL].line;
    const size_t i = address / 4096 % PREFETCH_STREAMS;
    if (line == memory->stream_lines[i])
        return;
    const int ups = memory->ups[i], downs = memory->downs[i];
    memory->ups[i] = line == memory->stream_lines[i] + 1 && !downs ? ups + 1 : 0;
    memory->downs[i] = line == memory->stream_lines[i] - 1 && !ups ? downs + 1 : 0;
    memory->stream_lines[i] = line;
    if (memory->ups[i] > 1 || memory->downs[i] > 1)
        plain_last_level(memory, memory->ups[i] ? line + 5 : line - 5, false);
}

static enum access_outcome plain_access(struct plain_memory *memory, enum access_kind kind,
                                        uint64_t address, unsigned size)
{
    struct plain_cache *first = &memory->caches[kind == ACCESS_FETCH ? CACHE_I1 : CACHE_D1];
    const uint32_t width = first->shape.line, below = memory->options.levels[CACHE_LL].line;
    const bool writes = kind == ACCESS_WRITE && memory->options.write_back;
    struct plain_line evicted;
    bool hit = true;
    for (uint64_t line = address / width; line <= (address + size - 1) / width; line++)
        hit &= plain_use(first, line, &evicted);
    if (!hit && memory->options.prefetch)
        plain_prefetch(memory, address);
    enum access_outcome worst = HIT;
    for (uint64_t line = address / below; line <= (address + size - 1) / below; line++) {
        const enum access_outcome outcome =
            !hit || writes ? plain_last_level(memory, line, writes) : HIT;
        worst = GREATER(worst, outcome);
    }
    return hit ? HIT : worst;
}

static void plain_judge(struct plain_memory *memory, enum cache_level level,
                        const struct plain_line *line)
{
    if (!line->accesses)
        return;
    const uint32_t width = memory->options.levels[level].line, piece = width / 32;
    memory->sums.costs[line->owner][level == CACHE_LL] += 1000 / line->accesses;
    for (uint32_t at = 0; at < width; at += piece)
        if (!memchr(line->bytes + at, true, piece))
            memory->sums.unused[line->owner][level == CACHE_LL] += piece;
    struct plain_line *set = plain_set(&memory->caches[CACHE_LL], line->line);
    for (uint32_t way = 0; level != CACHE_LL && way < memory->options.levels[CACHE_LL].ways;
         way++) {
        if (set[way].line != line->line)
            continue;
        set[way].accesses += line->accesses;
        for (uint32_t at = 0; at < width; at++)
            set[way].bytes[at] |= line->bytes[at];
    }
}

/* For a last level that has the same line size and never evicts. */
static void plain_access_with_use(struct plain_memory *memory, enum cache_level level,
                                  uint64_t address, unsigned size, uint32_t owner)
{
    const uint32_t width = memory->options.levels[level].line;
    for (uint64_t at = address; at < address + size; at++) {
        struct plain_line evicted, *line = plain_set(&memory->caches[level], at / width);
        if (!plain_use(&memory->caches[level], at / width, &evicted)) {
            plain_judge(memory, level, &evicted);
            line->owner = owner;
            if (!plain_use(&memory->caches[CACHE_LL], at / width, &evicted))
                plain_set(&memory->caches[CACHE_LL], at / width)->owner = owner;
        }
        line->accesses += at == address || at % width == 0;
        line->bytes[at % width] = true;
    }
}

static struct plain_memory plain_new(const struct memory_options *options)
{
    struct plain_memory memory = {.options = *options};
    for (int level = 0; level < CACHE_LEVELS; level++) {
        const struct cache_geometry shape = options->levels[level];
        memory.caches[level] = (struct plain_cache){
            shape, xcalloc(shape.size / shape.line, sizeof(struct plain_line))};
    }
    return memory;
}

static void plain_free(struct plain_memory *memory)
{
    for (int level = 0; level < CACHE_LEVELS; level++)
        free(memory->caches[level].lines);
}

static struct cache_geometry random_shape(uint64_t *seed, unsigned most_set_bits)
{
    const uint32_t ways = 1 + random_below(seed, 12), line = 32 << random_below(seed, 3);
    return (struct cache_geometry){(ways * line) << random_below(seed, most_set_bits), ways, line};
}

/* Mixes near addresses, runs in both directions, and lines that share a hint. */
static uint64_t random_address(uint64_t *seed, uint64_t previous, int64_t *stride)
{
    const uint64_t base = 1 << 28, choice = random_below(seed, 16);
    if (choice == 0)
        *stride = (int64_t)random_below(seed, 257) - 128;
    if (choice < 11 && previous)
        return previous + *stride;
    return base + random_below(seed, 2048) +
           (choice < 14 ? random_below(seed, 5) * FIRST_LEVEL_HINTS * 256
                        : random_below(seed, 40000));
}

static void outcomes_equal_the_reference(void **state)
{
    (void)state;
    uint64_t seed = 1, seen[EVICTED_DIRTY + 1] = {0};
    for (int round = 0; round < ROUNDS; round++) {
        struct memory_options options = {.write_back = round & 1, .prefetch = round & 2};
        for (int level = 0; level < CACHE_LEVELS; level++)
            options.levels[level] = random_shape(&seed, level == CACHE_LL ? 9 : 5);
        if (round % 15 == 1) /* So large that it is laid out by way. */
            options.levels[CACHE_LL] = (struct cache_geometry){3 * 32 << 17, 3, 32};
        struct memory *memory = memory_new(&options);
        struct plain_memory plain = plain_new(&options);
        struct first_level *first_levels = xcalloc(CACHE_LL, sizeof *first_levels);
        const bool apart = memory_needs_only_misses(&options) && round & 4;
        uint64_t address = 0, now = 0;
        int64_t stride = 64;
        for (int i = 0; i < ACCESSES; i++) {
            if (i == ACCESSES / 2) {
                struct memory *copy = memory_copy(memory);
                memory_free(memory);
                memory = copy;
            }
            address = random_address(&seed, address, &stride);
            const enum access_kind kind = random_below(&seed, 3);
            const unsigned size = 1 + random_below(&seed, SHORTEST_LINE);
            const enum cache_level level = kind == ACCESS_FETCH ? CACHE_I1 : CACHE_D1;
            const enum access_outcome outcome =
                !apart ? memory_access(memory, kind, address, size, 0)
                : first_level_use(&first_levels[level], first_level_shape_of(options.levels[level]),
                                  address, size, &now)
                    ? HIT
                    : memory_miss(memory, address, address + size - 1, false);
            assert_int_equal(outcome, plain_access(&plain, kind, address, size));
            seen[outcome]++;
        }
        free(first_levels);
        memory_free(memory);
        plain_free(&plain);
    }
    for (size_t outcome = 0; outcome < COUNT_OF(seen); outcome++)
        assert_true(seen[outcome] > 10000);
}

static void add_verdict(void *context, const struct line_verdict *verdict)
{
    struct verdict_sums *sums = context;
    sums->costs[verdict->owner][verdict->last_level] += verdict->access_cost;
    sums->unused[verdict->owner][verdict->last_level] += verdict->unused_bytes;
}

static void line_use_equals_the_reference(void **state)
{
    (void)state;
    uint64_t seed = 2;
    for (int round = 0; round < ROUNDS / 4; round++) {
        const struct cache_geometry first = random_shape(&seed, 5);
        const struct memory_options options = {{first, first, {1 << 20, 16, first.line}},
                                               .use = true};
        struct verdict_sums sums = {0};
        struct memory *memory = memory_new(&options);
        memory->on_verdict = add_verdict;
        memory->context = &sums;
        struct plain_memory plain = plain_new(&options);
        uint64_t address = 0;
        int64_t stride = 8;
        for (int i = 0; i < ACCESSES; i++) {
            address = random_address(&seed, address, &stride);
            const bool fetch = random_below(&seed, 2);
            const unsigned size = 1 + random_below(&seed, 8), owner = random_below(&seed, OWNERS);
            memory_access(memory, fetch ? ACCESS_FETCH : ACCESS_READ, address, size, owner);
            plain_access_with_use(&plain, fetch ? CACHE_I1 : CACHE_D1, address, size, owner);
        }
        memory_judge_remaining(memory);
        for (int level = 0; level < CACHE_LEVELS; level++)
            for (size_t i = 0; i < options.levels[level].size / first.line; i++)
                plain_judge(&plain, level, &plain.caches[level].lines[i]);
        assert_true(sums.costs[0][0] && sums.unused[0][1]);
        assert_memory_equal(&sums, &plain.sums, sizeof sums);
        memory_free(memory);
        plain_free(&plain);
    }
}

static void predictions_equal_the_reference(void **state)
{
    (void)state;
    static struct predictor predictor;
    static int counters[128][128];
    static uint64_t targets[512];
    bool recent[7] = {0};
    uint64_t seed = 3;
    for (int i = 0; i < 500000; i++) {
        const uint64_t address = 0x401000 + random_below(&seed, 40) * 37;
        const bool taken = random_below(&seed, 8) < address % 9;
        int pattern = 0;
        for (size_t age = 0; age < COUNT_OF(recent); age++)
            pattern = pattern * 2 + recent[age];
        int *counter = &counters[pattern][address % 128];
        assert_int_equal(predictor_conditional(&predictor, address, taken),
                         (*counter >= 2) != taken);
        *counter = taken ? LESSER(*counter + 1, 3) : GREATER(*counter - 1, 0);
        memmove(recent + 1, recent, sizeof recent - 1);
        recent[0] = taken;

        const uint64_t target = 1 + random_below(&seed, 2);
        assert_int_equal(predictor_indirect(&predictor, address, target),
                         targets[address % 512] != target);
        targets[address % 512] = target;
    }
}

static void impossible_shapes_are_refused(void **state)
{
    (void)state;
    static const char *const wrong[][2] = {
        {"32768,8", "expected"},          {"32768,8,64,", "expected"},
        {"-1,8,64", "expected"},          {"32768,8,48", "line size"},
        {"32768,8,16", "line size"},      {"32768,0,64", "associativity"},
        {"64,1,64", "more than one"},     {"4294967296,8,64", "2 GiB"},
        {"49152,8,64", "number of sets"}, {"32769,8,64", "number of sets"},
    };
    struct cache_geometry shape;
    struct error err;
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        assert_false(geometry_parse(wrong[i][0], &shape, &err));
        assert_non_null(strstr(err.text, wrong[i][1]));
    }
    assert_true(geometry_parse("49152,12,64", &shape, &err));
    assert_int_equal(shape.ways, 12);
    shape = geometry_fit((struct cache_geometry){12 << 20, 16, 64});
    assert_int_equal(shape.size, 12 << 20);
    assert_int_equal(shape.ways, 24);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(outcomes_equal_the_reference),
        cmocka_unit_test(line_use_equals_the_reference),
        cmocka_unit_test(predictions_equal_the_reference),
        cmocka_unit_test(impossible_shapes_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
