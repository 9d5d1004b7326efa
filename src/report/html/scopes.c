/* scopes.c - lists the regions, processes and threads that ran, and pairs them with the base's.
 *
 * Ids differ from run to run, so the Nth thread of the Nth process is compared with its like. */
#include "report/html/scopes.h"

#include <inttypes.h>

#include "base/escape.h"
#include "base/macros.h"
#include "profile/breakdown.h"
#include "profile/values.h"
#include "report/html/slice.h"

struct scope {
    uint32_t process_rank, thread_rank; /* From 1; a thread rank of 0 means the whole process. */
    uint32_t process, thread;
    uint64_t cost;
    bool distinct; /* No wider scope has the same threads. */
};

typedef VEC(struct scope) scope_list;

/* A scope for each thread that has measurements, without ranks. */
static scope_list active_threads(const struct profile *profile)
{
    scope_list threads = {0};
    vec_resize(&threads, profile->threads.count);
    for (size_t i = 0; i < profile->costs.count; i++) {
        struct scope *scope =
            &threads.items[profile->parts.items[profile->costs.items[i].part].thread];
        scope->distinct = true;
        if (profile->events.count)
            scope->cost = value_sum(scope->cost, *profile_row(profile, &profile->cost_values, i));
    }
    size_t kept = 0;
    for (uint32_t id = 0; id < threads.count; id++)
        if (threads.items[id].distinct)
            threads.items[kept++] = (struct scope){.process = profile->threads.items[id].process,
                                                   .thread = id,
                                                   .cost = threads.items[id].cost};
    threads.count = kept;
    return threads;
}

static int compare_ids(const void *left, const void *right)
{
    const struct scope *a = left, *b = right;
    return a->process != b->process ? ORDER(a->process, b->process) : ORDER(a->thread, b->thread);
}

static int compare_costs(const void *left, const void *right)
{
    const struct scope *a = left, *b = right;
    return a->cost != b->cost ? ORDER(b->cost, a->cost) : compare_ids(a, b);
}

static scope_list list_scopes(const struct profile *profile)
{
    scope_list threads = active_threads(profile), scopes = {0};
    vec_sort(&threads, compare_ids);
    uint32_t process_rank = 0;
    for (size_t first = 0, end; first < threads.count; first = end) {
        struct scope process = {++process_rank, 0, threads.items[first].process, 0, 0, false};
        for (end = first; end < threads.count && threads.items[end].process == process.process;)
            process.cost = value_sum(process.cost, threads.items[end++].cost);
        process.distinct = end - first < threads.count;
        vec_push(&scopes, process);
        for (size_t i = first; i < end; i++)
            vec_push(&scopes, {process_rank, (uint32_t)(i - first + 1), process.process,
                               threads.items[i].thread, threads.items[i].cost, end - first > 1});
    }
    vec_free(&threads);
    return scopes;
}

static void write_label(const struct profile *profile, const struct scope *scope, FILE *json)
{
    const struct profile_process *process = &profile->processes.items[scope->process];
    const struct profile_thread *thread = &profile->threads.items[scope->thread];
    char *label = scope->thread_rank
                      ? xasprintf("Thread %" PRIu32 " %s", thread->tid, thread->name)
                      : xasprintf("Process %" PRIu32 " %s", process->pid, process->command);
    escape_json_to(json, label);
    free(label);
}

static bool *parts_of_scope(const struct profile *profile, const struct scope *scope)
{
    return scope->thread_rank ? parts_of_thread(profile, scope->thread)
                              : parts_of_process(profile, scope->process);
}

/* Frees `parts`, which is NULL for the whole profile. */
static void write_side(const struct catalogue *catalogue, enum side side, bool *parts,
                       struct block_stream *stream, FILE *json)
{
    fprintf(json, ",\"%s\":", catalogue_side_name(side));
    slice_write(catalogue, side, parts, stream, json);
    free(parts);
}

static void write_regions(const struct catalogue *catalogue, struct block_stream *stream,
                          uint64_t size_limit, FILE *json)
{
    const struct profile *profile = catalogue->sides[SIDE_NEW].profile;
    const struct profile *base = catalogue->sides[SIDE_OLD].profile;
    if (profile->regions.count < 2 || !profile->events.count)
        return;
    struct breakdown *regions = breakdown_new(profile, NULL, BY_REGION);
    breakdown_sort(regions, 0, true);
    size_t wanted = 0, written = 0;
    vec_for_each (row, &regions->rows) {
        wanted += row->id != 0;
        if (!row->id || written == SCOPES_MAX || stream->size >= size_limit)
            continue;
        const char *name = profile->regions.items[row->id].name;
        char *label = xasprintf("Region %s", name);
        fprintf(json, "},{\"rank\":[0,%zu],\"label\":", ++written);
        escape_json_to(json, label);
        free(label);
        write_side(catalogue, SIDE_NEW, parts_of_region(profile, name), stream, json);
        if (base)
            write_side(catalogue, SIDE_OLD, parts_of_region(base, name), stream, json);
    }
    if (written < wanted)
        warning("the page offers the dearest %zu of %zu regions", written, wanted);
    breakdown_free(regions);
}

static const struct scope *find_peer(const scope_list *scopes, const struct scope *wanted)
{
    vec_for_each (scope, scopes)
        if (scope->process_rank == wanted->process_rank &&
            scope->thread_rank == wanted->thread_rank)
            return scope;
    return NULL;
}

void scopes_write(const struct catalogue *catalogue, struct block_stream *stream,
                  uint64_t size_limit, FILE *json)
{
    const struct profile *profile = catalogue->sides[SIDE_NEW].profile;
    const struct profile *base = catalogue->sides[SIDE_OLD].profile;
    fputs("[{\"label\":\"All threads\",\"rank\":[0,0]", json);
    write_side(catalogue, SIDE_NEW, NULL, stream, json);
    if (base)
        write_side(catalogue, SIDE_OLD, NULL, stream, json);
    write_regions(catalogue, stream, size_limit, json);

    scope_list scopes = list_scopes(profile);
    scope_list base_scopes = base ? list_scopes(base) : (scope_list){0};
    vec_sort(&scopes, compare_costs);
    size_t wanted = 0, written = 0;
    vec_for_each (scope, &scopes) {
        wanted += scope->distinct;
        if (!scope->distinct || written == SCOPES_MAX || stream->size >= size_limit)
            continue;
        written++;
        fprintf(json, "},{\"rank\":[%" PRIu32 ",%" PRIu32 "],\"label\":", scope->process_rank,
                scope->thread_rank);
        write_label(profile, scope, json);
        write_side(catalogue, SIDE_NEW, parts_of_scope(profile, scope), stream, json);
        const struct scope *peer = find_peer(&base_scopes, scope);
        if (peer)
            write_side(catalogue, SIDE_OLD, parts_of_scope(base, peer), stream, json);
    }
    fputs("}]", json);
    if (written < wanted)
        warning("the page offers the dearest %zu of %zu processes and threads", written, wanted);
    vec_free(&scopes);
    vec_free(&base_scopes);
}
