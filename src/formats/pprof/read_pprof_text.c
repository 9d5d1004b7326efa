/* read_pprof_text.c - reads pprof's text forms: heap, contention, Go's counts and thread dumps.
 *
 * Apart from thread dumps they are a header, "NAME = VALUE" lines, and then samples of the form
 * "NUMBERS @ ADDRESSES". Sampled figures are scaled up as pprof scales them. */
#include <inttypes.h>
#include <math.h>

#include "formats/pprof/legacy.h"
#include "formats/stacks.h"

enum form { UNKNOWN_FORM, HEAP, JAVA_HEAP, CONTENTION, COUNTS, THREADS };
enum { JAVA_HEAP_PERIOD = 512 * 1024 };

struct reading {
    struct lines lines;
    struct legacy_profile legacy;
    enum form form;
    struct span counted, unit; /* For COUNTS, and for Java's second value. */
    uint64_t period, cycles_per_second;
    bool has_allocations;
};

/* Consumes whole numbers and the punctuation between them, through the '@'. */
static bool take_numbers(struct span *line, uint64_t *numbers, size_t count)
{
    for (size_t i = 0;; i++) {
        while (!span_is_empty(*line) && strchr(" \t:[]", *line->at))
            line->at++;
        if (i == count)
            return span_take(line, "@");
        if (!span_decimal(line, &numbers[i]))
            return false;
    }
}

/* "IN_USE: BYTES [ALLOCATED: BYTES] @ KIND/PERIOD" */
static bool parse_heap_header(struct reading *in, struct span line)
{
    uint64_t totals[4];
    if (!take_numbers(&line, totals, COUNT_OF(totals)))
        return lines_error(&in->lines, "expected four totals and '@' after 'heap profile:'");
    const struct span kind = span_trim(span_until(&line, '/'));
    span_decimal(&line, &in->period);
    if (span_equals(kind, "heap")) /* Go writes twice its period. */
        in->period /= 2;
    else if (!span_equals(kind, "heap_v2") && !span_equals(kind, "heapz_v2"))
        in->period = 1;
    in->has_allocations =
        span_take(&(struct span){kind.at, kind.end}, "heap") &&
        ((totals[2] && totals[2] != totals[0]) || (totals[3] && totals[3] != totals[1]));
    return true;
}

/* Leaves the first line, less its signature, in `line`. */
static enum form take_form(struct reading *in, struct span *line)
{
    do {
        if (!lines_next(&in->lines, line))
            return UNKNOWN_FORM;
    } while (*line->at == '#');
    if (span_take(line, "heap profile:"))
        return HEAP;
    if (span_take(line, "--- heapz 1"))
        return JAVA_HEAP;
    if (span_take(line, "--- contention") || span_take(line, "--- mutex:"))
        return CONTENTION;
    if (span_take(line, "--- threadz") ||
        span_take(&(struct span){line->at, line->end}, "--- Thread "))
        return THREADS;
    in->counted = span_word(line);
    return span_equals(span_word(line), "profile:") && span_equals(span_word(line), "total")
               ? COUNTS
               : UNKNOWN_FORM;
}

static enum recognition recognise(const struct input *input)
{
    struct reading in = {.lines = lines_of(input, NULL)};
    return take_form(&in, &(struct span){0}) ? SURELY_THIS_FORMAT : NOT_THIS_FORMAT;
}

static bool store(struct reading *in, double value, uint64_t *stored)
{
    if (!(value < 0x1p64))
        return lines_error(&in->lines, "the scaled value passes 64 bits");
    *stored = (uint64_t)value;
    return true;
}

static bool store_product(struct reading *in, uint64_t value, uint64_t *stored)
{
    return !__builtin_mul_overflow(value, GREATER(in->period, 1), stored) ||
           store(in, INFINITY, stored);
}

/* An allocation of S bytes is sampled with probability 1 - exp(-S / period). */
static bool scale_heap(struct reading *in, uint64_t objects, uint64_t bytes, uint64_t *values)
{
    if (objects == 0 && bytes > 0)
        return lines_error(&in->lines, "%" PRIu64 " bytes in no objects", bytes);
    values[0] = bytes || in->period <= 1 ? objects : 0;
    values[1] = bytes;
    if (bytes == 0 || in->period <= 1)
        return true;
    const double chance = 1 - exp(-((double)bytes / (double)objects) / (double)in->period);
    const double scale = chance > 0 ? 1 / chance : INFINITY;
    return store(in, (double)objects * scale, &values[0]) &&
           store(in, (double)bytes * scale, &values[1]);
}

static bool scale_contention(struct reading *in, uint64_t delay, uint64_t count, uint64_t *values)
{
    values[1] = delay;
    if (in->legacy.is_java && !store_product(in, delay, &values[1]))
        return false;
    const double gigahertz = (double)in->cycles_per_second / 1e9;
    return store_product(in, count, &values[0]) &&
           (!in->cycles_per_second || !in->period ||
            store(in, (double)delay * (double)in->period / gigahertz, &values[1]));
}

static bool parse_values(struct reading *in, struct span *line, uint64_t *values)
{
    uint64_t numbers[4];
    const size_t count = in->form == HEAP ? 4 : in->form == COUNTS ? 1 : 2;
    if (!take_numbers(line, numbers, count))
        return lines_error(&in->lines, "expected %zu whole number%s and then '@'", count,
                           count == 1 ? "" : "s");
    switch (in->form) {
    case HEAP:
        return scale_heap(in, numbers[0], numbers[1], values + (in->has_allocations ? 2 : 0)) &&
               (!in->has_allocations || scale_heap(in, numbers[2], numbers[3], values));
    case JAVA_HEAP:
        return scale_heap(in, numbers[1], numbers[0], values);
    case CONTENTION:
        return scale_contention(in, numbers[0], numbers[1], values);
    default:
        values[0] = numbers[0];
        return true;
    }
}

/* Adds to the last sample. In a thread dump, addresses stand among labels and symbols. */
static bool parse_addresses(struct reading *in, struct span line)
{
    struct legacy_sample *sample = &in->legacy.samples.items[in->legacy.samples.count - 1];
    while (!span_is_empty(line)) {
        struct span word = span_word(&line);
        uint64_t address;
        if (span_is_empty(word) || (in->form == THREADS && !span_has_hex_prefix(word)))
            continue;
        if (!span_has_hex_prefix(word) || !span_hex(&word, &address))
            return lines_error(&in->lines, "expected an address, not '%.*s'", SPAN_QUOTE(word));
        if (sample->depth++ == STACKS_MAX_DEPTH)
            return lines_error(&in->lines, "the stack is deeper than the limit of %d frames",
                               STACKS_MAX_DEPTH);
        vec_push(&in->legacy.addresses, address);
    }
    return true;
}

static void parse_attribute(struct reading *in, struct span line)
{
    const struct span name = span_trim(span_until(&line, '='));
    line = span_trim(line);
    if (span_equals(name, "cycles/second"))
        span_decimal(&line, &in->cycles_per_second);
    else if (span_equals(name, "sampling period"))
        span_decimal(&line, &in->period);
    else if (span_equals(name, "format"))
        in->legacy.is_java = span_equals(line, "java");
    else if (span_equals(name, "resolution"))
        in->unit = line;
}

static bool starts_trailer(struct span line)
{
    return span_take(&line, "MAPPED_LIBRARIES:") || span_take(&line, "--- Memory map");
}

/* Stops before the trailer. */
static bool parse_samples(struct reading *in)
{
    struct lines before = in->lines;
    for (struct span line; lines_next(&in->lines, &line); before = in->lines) {
        struct legacy_sample sample = {.first = in->legacy.addresses.count};
        if (starts_trailer(line) || span_take(&line, "---") ||
            (in->legacy.is_java && span_has_hex_prefix(line))) {
            in->lines = before;
            break;
        }
        if (*line.at == '#')
            continue;
        if (in->legacy.samples.count == 0 && memchr(line.at, '=', span_length(line))) {
            parse_attribute(in, line);
        } else if (parse_values(in, &line, sample.values)) {
            vec_push(&in->legacy.samples, sample);
            parse_addresses(in, line);
        }
    }
    return !in->lines.failed;
}

/* Each "--- Thread" line starts a stack. One without addresses repeats the one before. */
static bool parse_threads(struct reading *in, struct span line)
{
    struct legacy_profile *legacy = &in->legacy;
    legacy->exact_leaf = true;
    do {
        if (span_take(&line, "--- Thread ")) {
            vec_push(&legacy->samples, {legacy->addresses.count, 0, {1}});
        } else if (legacy->samples.count > 1 &&
                   memmem(line.at, span_length(line), "same as previous", 16)) {
            legacy->samples.items[--legacy->samples.count - 1].values[0]++;
        } else if (legacy->samples.count > 0) {
            parse_addresses(in, line);
        }
    } while (lines_next(&in->lines, &line) && !starts_trailer(line));
    return !in->lines.failed;
}

/* As in pprof's listings, a heap record that lacks a stack counts for nothing. */
static void drop_stackless(struct reading *in)
{
    struct legacy_profile *legacy = &in->legacy;
    size_t kept = 0;
    vec_for_each (sample, &legacy->samples)
        if (sample->depth > 0)
            legacy->samples.items[kept++] = *sample;
    if (kept < legacy->samples.count)
        warning("%s: %zu of %zu records have no stack and are left out", in->lines.input->path,
                legacy->samples.count - kept, legacy->samples.count);
    legacy->samples.count = kept;
}

static void add_pair(struct profile *profile, const char *count, const char *amount,
                     const char *unit)
{
    profile_add_event(profile, (struct profile_event){.name = count});
    profile_add_event(profile, (struct profile_event){.name = amount, .unit = unit});
}

static void add_events(const struct reading *in, struct profile *profile)
{
    const struct span given = in->form == COUNTS ? in->counted : in->unit;
    const char *text =
        given.at ? string_pool_add(&profile->strings, given.at, span_length(given)) : NULL;
    if (in->has_allocations)
        add_pair(profile, "alloc_objects", "alloc_space", "bytes");
    if (in->has_allocations || in->form == JAVA_HEAP)
        add_pair(profile, "inuse_objects", "inuse_space", "bytes");
    else if (in->form == HEAP)
        add_pair(profile, "objects", "space", "bytes");
    else if (in->form == CONTENTION)
        add_pair(profile, "contentions", "delay", text ? text : "nanoseconds");
    else
        profile_add_event(profile,
                          (struct profile_event){.name = in->form == COUNTS ? text : "thread"});
}

/* Go's counts are the one form whose header can show that lines are missing. */
static bool check_count(struct reading *in, struct span stated_text)
{
    uint64_t stated, sum = 0;
    vec_for_each (sample, &in->legacy.samples)
        sum += sample->values[0];
    return !span_decimal(&stated_text, &stated) || stated == sum ||
           lines_error(&in->lines,
                       "the file is cut off or damaged: it announces %" PRIu64 " but has %" PRIu64,
                       stated, sum);
}

static bool read_text(const struct input *input, const struct read_options *options,
                      struct profile *profile, struct error *err)
{
    struct reading in = {.lines = lines_of(input, err)};
    struct span line;
    in.form = take_form(&in, &line);
    if (in.form == UNKNOWN_FORM)
        return lines_error(&in.lines, "not the header of a pprof text profile");
    in.period = in.form == JAVA_HEAP ? JAVA_HEAP_PERIOD : 1;
    bool ok = in.form == THREADS
                  ? parse_threads(&in, line)
                  : (in.form != HEAP || parse_heap_header(&in, line)) && parse_samples(&in) &&
                        (in.form != COUNTS || check_count(&in, line));
    if (ok) {
        if (in.form == HEAP)
            drop_stackless(&in);
        add_events(&in, profile);
        ok = legacy_finish(&in.legacy, &in.lines, options, profile, err);
    }
    legacy_free(&in.legacy);
    return ok;
}

const struct reader reader_pprof_text = {"pprof_text", recognise, read_text};
