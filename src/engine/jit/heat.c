/* heat.c - sums one thread's counters by guest address. */
#include "engine/jit/heat.h"

#include "base/hash.h"
#include "engine/jit/links.h"

int tune[16] = {400, 60, 6, 4, 1, 400, 0, 0};
#define DEFAULT_HOT_COUNT tune[0]
#define SMALL_FUNCTION tune[1]
#define MAX_NESTING tune[2]
#define FUEL_PER_NODE tune[3]
#define LARGE_FUNCTION tune[5]

/* A count that is summed afresh in each epoch. */
struct tally {
    uint64_t count;
    uint32_t epoch;
    bool hot;
};

struct node_flow {
    int64_t runs, counted_arrivals;
};

static TABLE(struct tally) tallies;
static TABLE(struct site_heat) sites;
static struct map tally_ids = {.by_address = true}, site_ids = {.by_address = true};
static uint32_t epoch;

enum { FIRST_FUEL = 20000 };
enum { BLOCK_TALLY = 0 }; /* The minor key of a block; those of transfers are odd. */

void heat_start(void)
{
    table_init(&tallies, jit.limits.shared.max_counters * 2);
    table_init(&sites, jit.limits.shared.max_counters);
}

void heat_clear(void)
{
    table_clear(&tallies);
    table_clear(&sites);
    map_clear(&tally_ids);
    map_clear(&site_ids);
}

static int64_t hot_count(void)
{
    return jit.settings.hot_count ? jit.settings.hot_count : (uint32_t)DEFAULT_HOT_COUNT;
}

bool heat_is_hot(guest_addr pc)
{
    return tallies.rows[map_get(&tally_ids, pc, BLOCK_TALLY)].hot;
}

const struct site_heat *heat_of_site(guest_addr end)
{
    return &sites.rows[map_get(&site_ids, end, 0)];
}

bool heat_favours_inlining(uint32_t caller, const struct callee *callee, uint64_t count)
{
    const struct function *function = function_at(callee->function);
    if (function->irregular || context_at(caller)->nesting >= MAX_NESTING ||
        !heat_is_hot(callee->address) || context_includes(caller, callee->function))
        return false;
    /* A copy is worth its room in the CPU's caches if it is small, or nearly the only one. */
    return function->hot_size <= (uint32_t)SMALL_FUNCTION ||
           (count * 2 > function->calls && function->hot_size <= (uint32_t)LARGE_FUNCTION);
}

static struct tally *add_to_tally(guest_addr address, uint32_t minor, int64_t count)
{
    uint32_t *id = map_put(&tally_ids, address, minor);
    if (!*id)
        *id = table_add(&tallies, {0});
    struct tally *tally = &tallies.rows[*id];
    tally->count = (tally->epoch == epoch ? tally->count : 0) + count;
    tally->epoch = epoch;
    return tally;
}

static bool is_warm(int64_t count)
{
    return count > hot_count() / 16;
}

static void note_transfer(uint32_t from, uint32_t to, int64_t count)
{
    const struct node *source = node_at(from), *target = node_at(to);
    if (!is_warm(count) || !source->instructions || !to)
        return;
    const guest_addr end = source->place.pc + source->size;
    const uint8_t level = target->instructions ? 0 : edge_at(target->edge)->is.level;
    const struct tally *tally =
        add_to_tally(end, (uint32_t)hash_mix(target->place.pc, level) >> 1 | 1, count);

    uint32_t *id = map_put(&site_ids, end, 0);
    if (!*id)
        *id = table_add(&sites, {0});
    struct site_heat *site = &sites.rows[*id];
    if (site->epoch != epoch)
        *site = (struct site_heat){.epoch = epoch};
    site->total += count;
    site->targets += tally->count == (uint64_t)count;
    if (tally->count > site->best_count) {
        site->best_count = tally->count;
        site->best_target = target->place.pc;
        site->best_level = level;
    }
}

static void note_runs(const struct node *node, int64_t runs)
{
    if (!node->instructions) {
        function_at(edge_at(node->edge)->function)->calls += runs;
        return;
    }
    struct tally *tally = add_to_tally(node->place.pc, BLOCK_TALLY, runs);
    if (!tally->hot && tally->count >= (uint64_t)hot_count()) {
        tally->hot = true;
        function_at(context_at(node->place.context)->function)->hot_size += node->instructions;
    }
}

void heat_update(struct thread *thread)
{
    const size_t size = cache.nodes.count * sizeof(struct node_flow);
    struct node_flow *flows = pool_take(size);
    epoch++;
    for (uint32_t id = 1; id < call_graph.functions.count; id++)
        function_at(id)->calls = 0;
    for (uint32_t id = 1; id < cache.counters.count; id++) {
        const struct log_counter *counter = &cache.counters.rows[id];
        const int64_t count = (int64_t)thread->counters[id];
        if (count == 0)
            continue;
        flows[counter->from].runs += count;
        flows[counter->to].counted_arrivals += count;
        note_transfer(counter->from, counter->to, count);
    }
    for (uint32_t id = cache.nodes.count; --id > 0;) {
        const int64_t from_parent = flows[id].runs - flows[id].counted_arrivals;
        flows[node_at(id)->parent].runs += from_parent;
        note_transfer(node_at(id)->parent, id, from_parent);
        if (is_warm(flows[id].runs))
            note_runs(node_at(id), flows[id].runs);
    }
    for (uint32_t id = 1; id < cache.nodes.count; id++) {
        const struct node *node = node_at(id);
        if (is_warm(flows[id].runs) && !node->hot && node->incoming && heat_is_hot(node->place.pc))
            links_detach(id);
    }
    pool_give(flows, size);
    heat_refuel(thread);
}

/* In proportion to the work of an update, so that this stays a small part of the run. */
void heat_refuel(struct thread *thread)
{
    thread->fuel = jit.settings.hot_count ? (int32_t)(jit.settings.hot_count + cache.nodes.count)
                                          : FIRST_FUEL + (int32_t)cache.nodes.count * FUEL_PER_NODE;
}

void tune_report(void);
void tune_report(void)
{
    if (!tune[15]) return;
    if (tune[15] > 1) { long f = sys(SYS_open, "/tmp/w/code.bin", 01101, 0644); uint64_t h[8] = {(uint64_t)cache.areas[0].start, (uint64_t)cache.areas[0].out.at, (uint64_t)cache.areas[1].start, (uint64_t)cache.areas[1].out.at, (uint64_t)jit.anchor};
      sys(SYS_write, f, h, 64); sys(SYS_write, f, h[0], h[1]-h[0]); sys(SYS_write, f, h[2], h[3]-h[2]); }
    int hot = cache.areas[0].blocks.count, cold = cache.areas[1].blocks.count;
    warn("nodes %d hot %d cold %d insns %d counters %d links %d edges %d contexts %d epochs %d KB %d %d %d exits %d tallies %d", cache.nodes.count, hot, cold, cache.instructions.count, cache.counters.count, link_new((struct link){0}),
      call_graph.edges.count, call_graph.contexts.count, epoch, (int)(cache.areas[0].out.at - cache.areas[0].start) >> 10, (int)(cache.areas[1].out.at - cache.areas[1].start) >> 10, (int)(cache.areas[2].out.at - cache.areas[2].start) >> 10, tune[14], tallies.count);
}
