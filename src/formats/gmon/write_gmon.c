/* write_gmon.c - writes one event of one program as gmon.out. The format holds only addresses, so
 * where the profile has none, or those of another build, functions are looked up by name. */
#include <inttypes.h>
#include <string.h>

#include "base/macros.h"
#include "formats/chosen_event.h"
#include "formats/gmon/histogram.h"
#include "formats/images.h"
#include "profile/values.h"
#include "symbols/demangle.h"

enum { NANOSECONDS = 1000000000, MAX_GIGABYTES = 2 };

struct named_function {
    const char *name;
    const struct binary_function *function;
};

struct writing {
    const struct profile *profile;
    int event;
    uint32_t object;
    struct binary *exe; /* Or NULL. */
    struct string_pool pool;
    VEC(struct named_function) names; /* Of `exe`, both mangled and not. */
    struct row_index name_index, bin_index;
    VEC(struct gmon_bin) bins;
    VEC(struct gmon_arc) arcs;
    uint64_t left_out;
    bool overfull;
};

/* An address, and the bounds of its function as far as they are known. */
struct place {
    uint64_t address, start, end;
};

static const char *keep(struct writing *to, const char *name)
{
    return string_pool_add(&to->pool, name, strlen(name));
}

static void index_names(struct writing *to)
{
    size_t count;
    const struct binary_function *functions = binary_functions(to->exe, &count);
    for (const struct binary_function *function = functions; count-- > 0; function++) {
        if (!function->symbol)
            continue;
        char *name = demangle(function->symbol);
        vec_push(&to->names, {keep(to, function->symbol), function});
        if (name)
            vec_push(&to->names, {keep(to, name), function});
        free(name);
    }
}

static const struct binary_function *find_named(struct writing *to, const char *name)
{
    name = keep(to, name);
    const uint32_t row = vec_find(&to->names, &to->name_index, &name);
    return row == INTERN_MISSING ? NULL : to->names.items[row].function;
}

static bool find_place(struct writing *to, uint32_t id, struct place *place)
{
    const struct profile_location *location = &to->profile->locations.items[id];
    const struct profile_function *row = &to->profile->functions.items[location->function];
    if (row->object != to->object)
        return false;
    *place = (struct place){location->address ? location->address : row->address, row->address, 0};
    if (!to->exe)
        return place->address != 0;

    const struct binary_function *found = binary_function_at(to->exe, place->address);
    const struct binary_function *named = find_named(to, *row->symbol ? row->symbol : row->name);
    const bool agree = found && found->symbol && named && strcmp(found->symbol, named->symbol) == 0;
    if (named && !agree) {
        found = named;
        place->address = named->start;
    }
    if (found)
        *place = (struct place){place->address, found->start, found->start + found->size};
    return found != NULL;
}

/* A bin that lies wholly in the function, if there is one. */
static uint64_t bin_address(struct place place)
{
    const uint64_t address = ALIGN_DOWN(GREATER(place.address, place.start + 1), GMON_BIN_WIDTH);
    if (place.end && address + GMON_BIN_WIDTH > place.end &&
        address >= place.start + GMON_BIN_WIDTH)
        return address - GMON_BIN_WIDTH;
    return address;
}

static int compare_bins(const void *a, const void *b)
{
    return ORDER(((const struct gmon_bin *)a)->address, ((const struct gmon_bin *)b)->address);
}

static uint64_t *bin_at(struct writing *to, uint64_t address)
{
    const uint32_t known = vec_find(&to->bins, &to->bin_index, &address);
    if (known == INTERN_MISSING)
        vec_push(&to->bins, {address, 0});
    return &to->bins.items[LESSER(known, to->bins.count - 1)].count;
}

/* gprof adds each bin up in an int, so what passes that spills into the function's other bins. */
static void add_count(struct writing *to, struct place place, uint64_t count)
{
    const uint64_t first = bin_address(place);
    uint64_t address = first;
    do {
        uint64_t *bin = bin_at(to, address);
        const uint64_t amount = LESSER(count, INT32_MAX - LESSER(*bin, INT32_MAX));
        *bin += amount;
        count -= amount;
        address += GMON_BIN_WIDTH;
        if (address + GMON_BIN_WIDTH > place.end)
            address = place.end ? LESSER(first, ALIGN_UP(place.start, GMON_BIN_WIDTH)) : first;
    } while (count > 0 && address != first);
    *bin_at(to, first) += count;
    to->overfull |= count > 0;
}

static void collect_bins(struct writing *to)
{
    const struct profile *profile = to->profile;
    for (size_t i = 0; i < profile->costs.count; i++) {
        const uint64_t count = profile_row(profile, &profile->cost_values, i)[to->event];
        struct place place;
        if (count == 0 || !find_place(to, profile->costs.items[i].location, &place)) {
            to->left_out += count;
            continue;
        }
        add_count(to, place, count);
    }
    vec_sort(&to->bins, compare_bins);
}

static void add_arc(struct writing *to, uint32_t site, uint32_t target, uint64_t count)
{
    struct place from, callee;
    if (count > 0 && find_place(to, site, &from) && find_place(to, target, &callee))
        vec_push(&to->arcs, {from.address, callee.address, count});
}

/* gprof shares time by the counts of arcs. A sampled profile has no counts of calls, so there the
 * samples under each call serve. */
static void collect_arcs(struct writing *to)
{
    const struct profile *profile = to->profile;
    bool counted = false;
    vec_for_each (call, &profile->calls)
        counted |= call->count > 0;
    for (size_t i = 0; i < profile->calls.count; i++) {
        const struct profile_call *call = &profile->calls.items[i];
        if (call->site)
            add_arc(to, call->site, call->target,
                    counted ? call->count
                            : profile_row(profile, &profile->call_values, i)[to->event]);
    }
    if (profile->calls.count > 0)
        return;
    uint64_t *below = xcalloc(profile->stacks.count, sizeof *below);
    for (size_t i = 0; i < profile->samples.count; i++)
        below[profile->samples.items[i].stack] +=
            profile_row(profile, &profile->sample_values, i)[to->event];
    for (size_t id = profile->stacks.count; id-- > 1;) {
        const struct profile_stack *stack = &profile->stacks.items[id];
        below[stack->parent] += below[id];
        if (stack->parent)
            add_arc(to, profile->stacks.items[stack->parent].location, stack->location, below[id]);
    }
    free(below);
}

/* Samples are written as seconds if the event after them is their time at a steady rate. */
static struct gmon_scale choose_scale(const struct profile *profile, size_t event)
{
    const uint64_t samples = profile->totals[event];
    if (event + 1 < profile->events.count && samples > 0 &&
        strcmp(profile->events.items[event].name, "samples") == 0 &&
        strcmp(profile->events.items[event + 1].unit, "nanoseconds") == 0) {
        const uint64_t time = profile->totals[event + 1], period = time / samples;
        if (period > 0 && time % samples == 0 &&
            NANOSECONDS / (NANOSECONDS / LESSER(period, NANOSECONDS)) == period)
            return (struct gmon_scale){NANOSECONDS / period, GMON_SECONDS, 's'};
    }
    struct gmon_scale scale = {.rate = 1, .abbreviation = '1'};
    snprintf(scale.dimension, GMON_DIMENSION_SIZE, "%s", profile->events.items[event].name);
    return scale;
}

static bool check_size(uint64_t bytes, struct error *err)
{
    return bytes <= (uint64_t)MAX_GIGABYTES << 30 ||
           error_set(err,
                     "gmon.out would pass the limit of %d GiB, since its counts have only 16 bits; "
                     "choose another format",
                     MAX_GIGABYTES);
}

static uint64_t records_for_arc(const struct gmon_arc *arc)
{
    return (arc->count - 1) / UINT32_MAX + 1;
}

static bool put_records(const struct writing *to, FILE *stream, struct error *err)
{
    struct gmon_output out = {.words = {sizeof(uint64_t), false}};
    if (to->exe)
        out.words = gmon_words_of(to->exe);
    const struct gmon_scale scale = choose_scale(to->profile, to->event);
    uint64_t size = gmon_put_bins(&out, scale, to->bins.items, to->bins.count);
    vec_for_each (arc, &to->arcs)
        size = value_sum(size, records_for_arc(arc) * gmon_arc_size(out.words));
    if (!check_size(size, err))
        return false;
    if (to->overfull)
        warning("gprof will misread a function that has more than 2^31 counts for every 2 bytes");
    out.stream = stream;
    gmon_put_header(&out);
    gmon_put_bins(&out, scale, to->bins.items, to->bins.count);
    vec_for_each (arc, &to->arcs)
        for (uint64_t left = arc->count; left > 0; left -= LESSER(left, UINT32_MAX))
            gmon_put_arc(&out, (struct gmon_arc){arc->from, arc->to, LESSER(left, UINT32_MAX)});
    return true;
}

static bool write_program(struct writing *to, FILE *out, struct error *err)
{
    if (!check_size(to->profile->totals[to->event] / GMON_MAX_BIN * sizeof(uint16_t), err))
        return false;
    if (to->exe)
        index_names(to);
    collect_bins(to);
    collect_arcs(to);
    const char *program =
        to->exe ? binary_path(to->exe) : to->profile->objects.items[to->object].path;
    if (to->left_out > 0 && to->bins.count == 0)
        return to->exe ? error_set(err, "no cost of the profile lies in %s", program)
                       : error_set(err, "gmon.out needs addresses, which the profile lacks; "
                                        "name the program with --exe");
    if (to->left_out > 0)
        warning("gmon.out covers one program: %" PRIu64 " of %" PRIu64
                " %s lie outside %s and are left out",
                to->left_out, to->profile->totals[to->event],
                to->profile->events.items[to->event].name, *program ? program : "it");
    return put_records(to, out, err);
}

static bool write_gmon(const struct profile *profile, const struct write_options *options,
                       FILE *out, struct error *err)
{
    struct writing to = {.profile = profile,
                         .event = format_choose_event(profile, options->event, err)};
    if (to.event < 0)
        return false;
    if (options->exe) {
        to.exe = binary_open(options->exe, err);
        if (!to.exe)
            return false;
    }
    to.object = images_find_program(profile, to.exe);
    const char *recorded = profile->objects.items[to.object].path;
    if (!to.exe && *recorded)
        to.exe = binary_open(recorded, &(struct error){0});
    const bool ok = write_program(&to, out, err);
    binary_close(to.exe);
    string_pool_free(&to.pool);
    vec_free(&to.names);
    row_index_free(&to.name_index);
    row_index_free(&to.bin_index);
    vec_free(&to.bins);
    vec_free(&to.arcs);
    return ok;
}

const struct writer writer_gmon = {"gmon", write_gmon};
