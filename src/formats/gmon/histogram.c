/* histogram.c - groups bins into as few bytes of records as a greedy choice finds. */
#include "formats/gmon/histogram.h"

#include "base/macros.h"

/* Neighbouring bins that share a record. */
struct run {
    const struct gmon_bin *first, *last;
    uint64_t largest;
};

static uint64_t bins_in(struct run run)
{
    return (run.last->address - run.first->address) / GMON_BIN_WIDTH + 1;
}

static uint64_t repeats_of(struct run run)
{
    return (run.largest - 1) / GMON_MAX_BIN + 1;
}

static __uint128_t size_of(struct run run, struct word_format words)
{
    return (__uint128_t)repeats_of(run) *
           gmon_histogram_size(words, LESSER(bins_in(run), UINT32_MAX));
}

static void put_run(const struct gmon_output *out, struct gmon_scale scale, struct run run)
{
    const struct gmon_histogram histogram = {run.first->address, run.last->address + GMON_BIN_WIDTH,
                                             bins_in(run), .scale = scale};
    for (uint64_t repeat = 0; repeat < repeats_of(run); repeat++) {
        gmon_put_histogram(out, &histogram);
        const uint64_t written = repeat * GMON_MAX_BIN;
        const struct gmon_bin *bin = run.first;
        for (uint64_t address = histogram.low; address != histogram.high;
             address += GMON_BIN_WIDTH) {
            const uint64_t count = bin->address == address ? bin++->count : 0;
            gmon_put_bin(out, count > written ? LESSER(count - written, GMON_MAX_BIN) : 0);
        }
    }
}

uint64_t gmon_put_bins(const struct gmon_output *out, struct gmon_scale scale,
                       const struct gmon_bin *bins, size_t count)
{
    if (count == 0 && out->stream) /* gprof needs at least one histogram. */
        gmon_put_histogram(out, &(struct gmon_histogram){.scale = scale});
    __uint128_t size = 0;
    for (size_t next = 0; next < count;) {
        struct run run = {&bins[next], &bins[next], bins[next].count};
        for (next++; next < count; next++) {
            const struct run alone = {&bins[next], &bins[next], bins[next].count};
            const struct run joined = {run.first, alone.last, GREATER(run.largest, alone.largest)};
            if (size_of(joined, out->words) > size_of(run, out->words) + size_of(alone, out->words))
                break;
            run = joined;
        }
        size += size_of(run, out->words);
        if (out->stream)
            put_run(out, scale, run);
    }
    return (uint64_t)LESSER(size, UINT64_MAX);
}
