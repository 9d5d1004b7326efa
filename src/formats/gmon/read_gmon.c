/* read_gmon.c - reads gmon.out. Its arcs have counts but no cost, so as in gprof a function's cost
 * is shared among its callers by their number of calls. */
#include <string.h>

#include "base/macros.h"
#include "formats/gmon/records.h"
#include "formats/lines.h"
#include "profile/call_flow.h"
#include "profile/tally.h"
#include "resolve/resolver.h"
#include "symbols/search.h"
#include "symbols/symbol_list.h"

enum { NANOSECONDS = 1000000000, PAGE_SIZE = 4096 };
enum { TEXT_END_SLACK = 64 }; /* Padding between the last function and the end of the code. */

struct reading {
    struct profile *profile;
    struct tally tally;
    struct binary *exe; /* Or NULL. */
    struct resolver *resolver;
    const struct binary_function *functions;
    size_t function_count;
    uint64_t bias;
    bool mismatched;
};

static enum recognition recognise(const struct input *input)
{
    /* A version number has a NUL, which tells this from text that starts with the same word. */
    const bool found = input->size >= 4 && memcmp(input->data, GMON_MAGIC, 4) == 0 &&
                       (input->size < 6 || memchr(input->data, 0, LESSER(input->size, 20)));
    return found ? SURELY_THIS_FORMAT : NOT_THIS_FORMAT;
}

static uint32_t locate(struct reading *in, uint64_t address)
{
    return profile_location(in->profile, resolver_locate(in->resolver, address, 0));
}

/* Before about 2.27, glibc wrote the run-time addresses of a PIE. Its histogram starts at the
 * entry point or at the first byte. */
static void compare_with_program(struct reading *in, const struct gmon_records *records)
{
    const struct binary_layout *layout = binary_layout(in->exe);
    in->mismatched = layout->address_size != records->words.width ||
                     layout->big_endian != records->words.big_endian;
    if (records->histograms.count == 0 || in->function_count == 0)
        return;
    const struct gmon_histogram *histogram = &records->histograms.items[0];
    const struct binary_function *last = &in->functions[in->function_count - 1];
    const uint64_t end = last->start + last->size;
    if (layout->position_independent && histogram->low >= end) {
        const uint64_t from_entry = histogram->low - ALIGN_DOWN(layout->entry, 4);
        in->bias = histogram->low % PAGE_SIZE ? from_entry : histogram->low;
        in->bias = in->bias % PAGE_SIZE ? 0 : in->bias;
    }
    /* glibc's histogram spans all the code, so its end shows whether the program has changed. */
    if (histogram->bin_count > 0 && histogram->low - in->bias < in->functions[0].start)
        in->mismatched |= histogram->high - in->bias - end + TEXT_END_SLACK > 2 * TEXT_END_SLACK;
}

static void add_count(struct reading *in, uint64_t address, uint64_t count, uint32_t rate)
{
    uint64_t values[PROFILE_MAX_EVENTS] = {count, rate ? count * (NANOSECONDS / rate) : 0};
    if (count > 0)
        tally_cost(&in->tally, (struct profile_cost){0, locate(in, address)}, values);
}

static uint64_t overlap(const struct binary_function *function, uint64_t low, uint64_t high)
{
    const uint64_t start = GREATER(function->start, low);
    const uint64_t end = LESSER(function->start + function->size, high);
    return end > start ? end - start : 0;
}

/* Shares a bin among the functions in it by their bytes. A wide bin is charged to its first few. */
static void add_bin(struct reading *in, uint64_t low, uint64_t high, uint64_t count, uint32_t rate)
{
    enum { MOST_FUNCTIONS = 64 };
    size_t first = rows_up_to(in->functions, in->function_count, sizeof *in->functions, low);
    first -= first > 0;
    size_t end = first;
    uint64_t covered = 0;
    while (end < LESSER(in->function_count, first + MOST_FUNCTIONS) &&
           in->functions[end].start < high)
        covered += overlap(&in->functions[end++], low, high);
    if (covered == 0)
        add_count(in, low, count, rate);
    for (size_t i = first; i < end && covered > 0; i++) {
        const uint64_t bytes = overlap(&in->functions[i], low, high);
        const uint64_t share = count - scale_down(count, covered - bytes, covered);
        add_count(in, GREATER(in->functions[i].start, low), share, rate);
        count -= share;
        covered -= bytes;
    }
}

/* Bins need not be a whole number of bytes wide, but gprof and glibc work in units of two. */
static uint64_t bin_start(const struct gmon_histogram *histogram, uint64_t bin)
{
    const uint64_t size = histogram->high - histogram->low;
    const uint64_t offset = scale_down(size, bin, histogram->bin_count);
    return histogram->low + (size / 2 >= histogram->bin_count ? ALIGN_DOWN(offset, 2) : offset);
}

static bool add_histograms(struct reading *in, const struct input *input,
                           const struct gmon_records *records, struct error *err)
{
    const struct gmon_scale none = {.dimension = "samples"};
    const struct gmon_scale *scale =
        records->histograms.count ? &records->histograms.items[0].scale : &none;
    const bool timed = strcmp(scale->dimension, GMON_SECONDS) == 0;
    const char *name = timed || !scale->dimension[0] ? none.dimension : scale->dimension;
    profile_add_event(in->profile, (struct profile_event){.name = name});
    if (timed)
        profile_add_event(in->profile, (struct profile_event){"cpu", "CPU time", "nanoseconds"});

    vec_for_each (histogram, &records->histograms) {
        if (strcmp(histogram->scale.dimension, scale->dimension) != 0)
            return error_at_offset(err, input->path,
                                   histogram->bins - input->data -
                                       gmon_histogram_size(records->words, 0),
                                   "this histogram counts '%s', but the first counts '%s'",
                                   histogram->scale.dimension, scale->dimension);
        for (uint64_t bin = 0; bin < histogram->bin_count; bin++) {
            const uint64_t count =
                word_load(histogram->bins + 2 * bin, 2, records->words.big_endian);
            if (count > 0)
                add_bin(in, bin_start(histogram, bin) - in->bias,
                        bin_start(histogram, bin + 1) - in->bias, count,
                        timed ? histogram->scale.rate : 0);
        }
    }
    return true;
}

static void add_blocks(struct reading *in, const struct gmon_records *records)
{
    if (records->blocks.count == 0)
        return;
    const int event = profile_add_event(
        in->profile, (struct profile_event){"block executions", "Basic blocks entered", ""});
    uint64_t values[PROFILE_MAX_EVENTS] = {0};
    vec_for_each (block, &records->blocks) {
        values[event] = block->count;
        tally_cost(&in->tally, (struct profile_cost){0, locate(in, block->address - in->bias)},
                   values);
    }
}

static void add_arcs(struct reading *in, const struct gmon_records *records)
{
    static const uint64_t no_cost[PROFILE_MAX_EVENTS];
    vec_for_each (arc, &records->arcs) {
        /* The arc ends after the callee's call to mcount. */
        uint64_t to = arc->to - in->bias;
        const struct binary_function *callee = in->exe ? binary_function_at(in->exe, to) : NULL;
        if (callee)
            to = callee->start;
        struct profile_call call = {.site = locate(in, arc->from - in->bias), .count = arc->count};
        call.target = locate(in, to);
        tally_call(&in->tally, call, no_cost);
    }
}

/* True if an address of the profile lies outside the program's code. */
static bool strays(const struct reading *in)
{
    const struct binary_layout *layout = binary_layout(in->exe);
    for (size_t id = 1; id < in->profile->locations.count; id++) {
        const uint64_t address = in->profile->locations.items[id].address;
        bool inside = false;
        for (size_t i = 0; i < layout->segment_count; i++)
            inside |= layout->segments[i].executable &&
                      address - layout->segments[i].address < layout->segments[i].memory_size;
        if (!inside)
            return true;
    }
    return false;
}

static bool add_records(struct reading *in, const struct input *input,
                        const struct gmon_records *records, struct error *err)
{
    const bool is_elf = in->exe && binary_layout(in->exe)->segment_count > 0;
    if (in->exe)
        in->functions = binary_functions(in->exe, &in->function_count);
    if (is_elf)
        compare_with_program(in, records);
    if (!add_histograms(in, input, records, err))
        return false;
    add_blocks(in, records);
    add_arcs(in, records);
    if (in->profile->calls.count > 0 && !in->profile->overflowed) {
        call_flow_value_calls(in->profile);
        profile_set_fact(in->profile, FACT_INCLUSIVE, "estimated");
    }
    if (is_elf && (in->mismatched || strays(in)))
        warning("%s does not match %s: its code lies elsewhere, so names may be wrong",
                binary_path(in->exe), input->path);
    return true;
}

/* As with `gprof -S`, the output of nm can stand in for the program. */
static struct binary *open_program(const char *path, struct error *err)
{
    struct binary *program = binary_open(path, err);
    struct input list;
    if (program || !input_open(&list, path, err))
        return program;
    struct lines lines = lines_of(&list, err);
    struct span line;
    /* Text that was saved wrongly gets that cause; anything else is "not an ELF file". */
    if (list.size > 0 && (lines_are_utf16(&list) || !memchr(list.data, 0, list.size)) &&
        lines_next(&lines, &line))
        program = binary_from_nm_output(path, list.data, list.size);
    input_close(&list);
    return program;
}

static bool read_gmon(const struct input *input, const struct read_options *options,
                      struct profile *profile, struct error *err)
{
    struct reading in = {.profile = profile, .tally = {.profile = profile}};
    if (options->exe) {
        in.exe = open_program(options->exe, err);
        if (!in.exe)
            return false;
    }
    struct gmon_records records;
    bool ok = gmon_parse(input, in.exe ? binary_layout(in.exe)->address_size : 8, &records, err);
    if (ok) {
        in.resolver = resolver_new(profile, in.exe, options->exe);
        ok = add_records(&in, input, &records, err);
        gmon_records_free(&records);
    }
    resolver_free(in.resolver);
    binary_close(in.exe);
    tally_free(&in.tally);
    return ok;
}

const struct reader reader_gmon = {"gmon", recognise, read_gmon};
