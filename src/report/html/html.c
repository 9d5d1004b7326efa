/* html.c - decides what goes into a page and in which order, and writes its index. */
#include "report/html/html.h"

#include <inttypes.h>

#include "base/escape.h"
#include "profile/stack_calls.h"
#include "report/html/detail.h"
#include "report/html/scopes.h"
#include "report/html/viewer.h"

/* Records share a block until it holds this much JSON, which a browser unpacks in milliseconds. */
enum { BATCH_BYTES = 96 << 10 };

struct ranked_function {
    uint32_t id;
    double share;
};

typedef VEC(struct ranked_function) ranking;

static int compare_shares(const void *left, const void *right)
{
    const struct ranked_function *a = left, *b = right;
    return a->share != b->share ? ORDER(b->share, a->share) : ORDER(a->id, b->id);
}

/* The largest share of any event that the function has; -1 if it did not run. */
static double share_of(const struct callgraph *graph, uint32_t id)
{
    if (id == CATALOGUE_ABSENT || !graph->nodes[id].present)
        return -1;
    double share = 0;
    for (size_t i = 0; i < graph->profile->events.count; i++)
        if (graph->totals[i])
            share = GREATER(share, (double)graph->nodes[id].inclusive[i] / graph->totals[i]);
    return share;
}

static ranking rank_functions(const struct catalogue *catalogue)
{
    ranking ranked = {0};
    for (uint32_t id = 0; id < catalogue->functions.count; id++) {
        const uint32_t *ids = catalogue->functions.items[id].id;
        const double now = share_of(catalogue->sides[SIDE_NEW].graph, ids[SIDE_NEW]);
        const double before = share_of(catalogue->sides[SIDE_OLD].graph, ids[SIDE_OLD]);
        if (now >= 0 || before >= 0)
            vec_push(&ranked, {id, GREATER(now, before)});
    }
    vec_sort(&ranked, compare_shares);
    return ranked;
}

struct record_kind {
    const char *name;
    void (*write)(const struct detail *detail, uint32_t function, FILE *json);
};

/* Writes records, dearest first, until the page has `size_limit` bytes; and to the index, the
 * block of each function. */
static void write_records(const struct detail *detail, struct record_kind kind,
                          const ranking *ranked, struct block_stream *stream, uint64_t size_limit,
                          FILE *index)
{
    const size_t count = detail->catalogue->functions.count;
    uint32_t *blocks = xcalloc(count, sizeof *blocks);
    size_t done = 0;
    while (done < ranked->count && stream->size < size_limit) {
        struct block block;
        block_open(stream, &block);
        for (size_t i = 0;
             done < ranked->count && ftell(block.json) < BATCH_BYTES && stream->size < size_limit;
             i++) {
            const uint32_t id = ranked->items[done++].id;
            fprintf(block.json, "%c\"%" PRIu32 "\":", i ? ',' : '{', id);
            kind.write(detail, id, block.json);
            blocks[id] = block.number;
        }
        fputc('}', block.json);
        block_close(stream, &block);
    }
    if (done < ranked->count)
        warning("the page has %s for the dearest %zu of %zu functions; raise --max-size for more",
                kind.name, done, ranked->count);
    fprintf(index, ",\"%s\":[", kind.name);
    for (size_t i = 0; i < count; i++)
        fprintf(index, "%s%" PRIu32, comma(i), blocks[i]);
    fputc(']', index);
    free(blocks);
}

/* The size at which one kind of content must stop, so that those after it get room too. */
static uint64_t halfway_to(uint64_t size_limit, const struct block_stream *stream)
{
    return stream->size / 2 + size_limit / 2;
}

/* So that a line shows what it called. The analyses are done by now, and do not see them. */
static measure_index measures_with_calls(struct profile *profile)
{
    if (profile->calls.count == 0)
        stack_calls_add(profile);
    return measures_of_profile(profile, NULL);
}

static void write_detail(const struct html_options *options, const struct catalogue *catalogue,
                         struct block_stream *stream, FILE *index)
{
    struct detail detail = {.options = options, .catalogue = catalogue};
    detail.origins = origins_new(options->profile, options->search);
    detail.sources = sources_new(catalogue, options->with_source ? detail.origins : NULL, stream);
    detail.measures[SIDE_NEW] = measures_with_calls(options->profile);
    if (options->base)
        detail.measures[SIDE_OLD] = measures_with_calls(options->base);

    ranking ranked = rank_functions(catalogue);
    const uint64_t limit = options->size_limit;
    write_records(&detail, (struct record_kind){"lines", detail_write_lines}, &ranked, stream,
                  options->with_assembly ? halfway_to(limit, stream) : limit, index);
    write_records(&detail, (struct record_kind){"assembly", detail_write_assembly}, &ranked, stream,
                  options->with_assembly ? limit : UINT64_MAX, index);
    fputs(",\"files\":", index);
    sources_write_list(detail.sources, index);

    vec_free(&ranked);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        vec_free(&detail.measures[side]);
    sources_free(detail.sources);
    origins_free(detail.origins);
}

static void write_member(const char *before, const char *key, const char *value, FILE *json)
{
    fprintf(json, "%s\"%s\":", before, key);
    escape_json_to(json, value);
}

static void write_run(enum side side, const struct profile *profile, const char *name, FILE *json)
{
    fprintf(json, ",\"%s\":", catalogue_side_name(side));
    write_member("{", "path", name, json);
    fputs(",\"facts\":[", json);
    for (size_t i = 0; i < profile->facts.count; i++) {
        write_member(i ? ",{" : "{", "key", profile->facts.items[i].key, json);
        write_member(",", "value", profile->facts.items[i].value, json);
        fputc('}', json);
    }
    fputs("]}", json);
}

static void write_events(const struct catalogue *catalogue, FILE *json)
{
    const struct catalogue_side *base = &catalogue->sides[SIDE_OLD];
    fputs(",\"events\":[", json);
    for (size_t i = 0; i < catalogue->event_count; i++) {
        const struct profile_event *event = &catalogue->sides[SIDE_NEW].profile->events.items[i];
        write_member(i ? ",{" : "{", "name", event->name, json);
        write_member(",", "description", event->description, json);
        write_member(",", "unit", event->unit, json);
        fprintf(json, ",\"inBase\":%s}", base->profile && base->event[i] >= 0 ? "true" : "false");
    }
    fputc(']', json);
}

void html_write(const struct html_options *options, FILE *out)
{
    struct catalogue catalogue;
    catalogue_build(&catalogue, options->profile, options->base);
    struct block_stream stream = {.out = out};
    viewer_write_start(&stream);

    struct block index; /* The first to be opened, so the viewer knows its number. */
    block_open(&stream, &index);
    fprintf(index.json, "{\"names\":%" PRIu32, catalogue_write_names(&catalogue, &stream));
    write_run(SIDE_NEW, options->profile, options->profile_name, index.json);
    if (options->base)
        write_run(SIDE_OLD, options->base, options->base_name, index.json);
    write_events(&catalogue, index.json);
    fputs(",\"scopes\":", index.json);
    scopes_write(&catalogue, &stream, halfway_to(options->size_limit, &stream), index.json);
    write_detail(options, &catalogue, &stream, index.json);
    fputc('}', index.json);
    block_close(&stream, &index);

    viewer_write_end(&stream);
    catalogue_free(&catalogue);
}
