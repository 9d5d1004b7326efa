/* gprof.c - bins OProfile's samples as opgprof does. */
#include "formats/oprofile/gprof.h"

#include "base/macros.h"
#include "formats/gmon/records.h"

enum { NARROW_BIN = 2, WIDE_BIN = 8, ALIGNMENT_FOR_WIDE_BINS = 4, MAX_BINS = 1 << 30 };

/* For OProfile a symbol reaches to the next one, and a stripped image is a single symbol. */
static void apply_threshold(const struct oprofile_gprof *source, oprofile_counts *samples)
{
    uint64_t total = 0;
    vec_for_each (sample, samples)
        total += sample->count;
    size_t count, next = 0;
    const struct binary_function *functions = binary_functions(source->image, &count);
    for (size_t first = 0, end = 0; first < samples->count; first = end) {
        while (next < count &&
               (!functions[next].symbol || functions[next].start <= samples->items[first].key))
            next++;
        uint64_t sum = 0;
        while (end < samples->count &&
               (next == count || samples->items[end].key < functions[next].start))
            sum += samples->items[end++].count;
        if ((double)sum / (double)total < source->threshold / 100)
            for (size_t i = first; i < end; i++)
                samples->items[i].count = 0;
    }
}

static void put_bins(const struct oprofile_gprof *source, const struct gmon_output *out,
                     const struct gmon_histogram *histogram, unsigned width,
                     const oprofile_counts *samples)
{
    size_t next = 0;
    for (uint64_t bin = 0; bin < histogram->bin_count; bin++) {
        uint64_t sum = 0;
        for (; next < samples->count && (samples->items[next].key - histogram->low) / width == bin;
             next++) {
            sum += samples->items[next].count;
            if (sum > GMON_MAX_BIN) {
                sum = GMON_MAX_BIN;
                source->capped(samples->items[next].count);
            }
        }
        gmon_put_bin(out, sum);
    }
}

/* `samples` is keyed by address. */
static bool put_histogram(const struct oprofile_gprof *source, const struct gmon_output *out,
                          oprofile_counts *samples, struct error *err)
{
    unsigned width = WIDE_BIN;
    vec_for_each (sample, samples)
        if (sample->key % ALIGNMENT_FOR_WIDE_BINS != 0)
            width = NARROW_BIN;
    struct gmon_histogram histogram = {.scale = {1, "samples", '1'}};
    if (samples->count > 0) {
        histogram.low = ALIGN_DOWN(samples->items[0].key, width);
        histogram.high = ALIGN_DOWN(samples->items[samples->count - 1].key, width) + width;
    }
    if (histogram.high < histogram.low || (histogram.high - histogram.low) / width > MAX_BINS)
        return error_set(err, "the samples of %s lie too far apart for one histogram",
                         binary_path(source->image));
    histogram.bin_count = (histogram.high - histogram.low) / width;
    apply_threshold(source, samples);
    gmon_put_histogram(out, &histogram);
    put_bins(source, out, &histogram, width, samples);
    return true;
}

static uint64_t address_of(const struct oprofile_gprof *source, uint64_t key)
{
    return oprofile_address(source->image, source->is_kernel, key);
}

bool oprofile_write_gprof(const struct oprofile_gprof *source, FILE *stream, struct error *err)
{
    const struct gmon_output out = {stream, gmon_words_of(source->image)};
    oprofile_counts samples = {0};
    vec_for_each (sample, &source->samples)
        vec_push(&samples, {address_of(source, sample->key), sample->count});
    oprofile_counts_merge(&samples);
    gmon_put_header(&out);
    const bool ok = put_histogram(source, &out, &samples, err);
    vec_free(&samples);

    vec_for_each (arc, &source->arcs) {
        if (arc->count > UINT32_MAX)
            source->capped(arc->count - UINT32_MAX);
        gmon_put_arc(&out, (struct gmon_arc){address_of(source, arc->key >> 32),
                                             address_of(source, (uint32_t)arc->key), arc->count});
    }
    return ok;
}
