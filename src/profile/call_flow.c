/* call_flow.c - orders the call graph and shares costs among callers.
 *
 * Cycles come in call order. Inside one, the next function is always the one with the heaviest
 * call from a function already placed, so the main way into each function is kept. */
#include "profile/call_flow.h"

#include "base/heap.h"
#include "base/macros.h"

struct weight {
    uint64_t cost, count;
};

struct entry {
    struct weight weight;
    uint32_t function;
};

struct builder {
    struct call_flow *flow;
    const struct callgraph *graph;
    int event;
    uint32_t *ranks, placed; /* A rank counts from 1; 0 is "not yet". */
    VEC(struct entry) heap;
};

static struct weight weight_of(const struct builder *builder, const struct callgraph_arc *arc)
{
    return (struct weight){builder->event < 0 ? 0 : arc->cost[builder->event], arc->calls};
}

static bool lighter(struct weight a, struct weight b)
{
    return a.cost != b.cost ? a.cost < b.cost : a.count < b.count;
}

static bool comes_later(struct entry a, struct entry b)
{
    return lighter(a.weight, b.weight);
}

/* Whether an arc comes from the root or from a function that is placed before its callee. */
static bool leads_on(const struct builder *builder, const struct callgraph_arc *arc)
{
    return arc->caller == CALLGRAPH_ROOT ||
           builder->ranks[arc->caller] - 1 < builder->ranks[arc->callee] - 1;
}

static void offer(struct builder *builder, uint32_t id)
{
    const struct callgraph_node *node = &builder->graph->nodes[id];
    struct weight heaviest = {0};
    for (uint32_t i = 0; i < node->caller_count; i++) {
        const struct callgraph_arc *arc = &builder->graph->arcs.items[node->first_caller + i];
        if (leads_on(builder, arc) && lighter(heaviest, weight_of(builder, arc)))
            heaviest = weight_of(builder, arc);
    }
    heap_push(&builder->heap, comes_later, {heaviest, id});
}

static void place(struct builder *builder, uint32_t id)
{
    const struct callgraph *graph = builder->graph;
    const struct callgraph_node *node = &graph->nodes[id];
    builder->flow->order[builder->placed] = id;
    builder->ranks[id] = ++builder->placed;
    for (uint32_t i = 0; node->cycle && i < node->callee_count; i++) {
        const struct callgraph_arc *arc =
            &graph->arcs.items[graph->by_caller[node->first_callee + i]];
        if (graph->nodes[arc->callee].cycle == node->cycle)
            heap_push(&builder->heap, comes_later, {weight_of(builder, arc), arc->callee});
    }
}

static void place_all(struct builder *builder)
{
    const struct callgraph *graph = builder->graph;
    for (size_t i = graph->callees_first.count; i-- > 0;) {
        const uint32_t id = graph->callees_first.items[i], cycle = graph->nodes[id].cycle;
        offer(builder, id);
        if (cycle && i > 0 && graph->nodes[graph->callees_first.items[i - 1]].cycle == cycle)
            continue;
        while (builder->heap.count > 0) {
            const uint32_t next = builder->heap.items[0].function;
            heap_pop(&builder->heap, comes_later);
            if (!builder->ranks[next])
                place(builder, next);
        }
    }
}

/* A call whose count is unknown weighs as one. */
static uint64_t share_weight(const struct builder *builder, const struct callgraph_arc *arc,
                             bool by_cost)
{
    if (!leads_on(builder, arc))
        return 0;
    if (by_cost)
        return weight_of(builder, arc).cost;
    return arc->caller == CALLGRAPH_ROOT ? 0 : GREATER(arc->calls, 1);
}

static void share_among_callers(struct builder *builder, uint32_t id)
{
    const struct callgraph_node *node = &builder->graph->nodes[id];
    const struct callgraph_arc *arcs = builder->graph->arcs.items;
    const uint32_t first = node->first_caller, end = first + node->caller_count;
    __uint128_t costs = 0, counts = 0;
    for (uint32_t i = first; i < end; i++) {
        costs += share_weight(builder, &arcs[i], true);
        counts += share_weight(builder, &arcs[i], false);
    }
    struct flow_function *row = &builder->flow->functions[id];
    __uint128_t whole = costs ? costs : counts;
    row->uncalled = row->total;
    /* The root comes last among the callers, and keeps what the others leave. */
    for (uint32_t i = first; i < end && arcs[i].caller != CALLGRAPH_ROOT && whole > 0; i++) {
        const uint64_t weight = share_weight(builder, &arcs[i], costs > 0);
        const uint64_t taken = (uint64_t)((__uint128_t)row->uncalled * weight / whole);
        whole -= weight;
        row->uncalled -= taken;
        builder->flow->arcs[i] = taken;
        builder->flow->functions[arcs[i].caller].total += taken;
    }
}

static bool calls_have_cost(const struct callgraph *graph, int event)
{
    vec_for_each (arc, &graph->arcs)
        if (arc->caller != CALLGRAPH_ROOT && arc->cost[event] > 0)
            return true;
    return false;
}

void call_flow_build(struct call_flow *flow, const struct callgraph *graph, int event,
                     const uint64_t *self)
{
    const size_t count = graph->profile->functions.count;
    *flow = (struct call_flow){.functions = xcalloc(count, sizeof *flow->functions),
                               .arcs = xcalloc(graph->arcs.count, sizeof *flow->arcs),
                               .order = xcalloc(count, sizeof *flow->order)};
    if (event != CALL_FLOW_BY_COUNT && !calls_have_cost(graph, event))
        event = CALL_FLOW_BY_COUNT;
    struct builder builder = {flow, graph, event, .ranks = xcalloc(count, sizeof *builder.ranks)};
    place_all(&builder);
    for (size_t rank = count; rank-- > 0;) {
        flow->functions[flow->order[rank]].total += self[flow->order[rank]];
        share_among_callers(&builder, flow->order[rank]);
    }
    free(builder.ranks);
    vec_free(&builder.heap);
}

void call_flow_free(struct call_flow *flow)
{
    free(flow->functions);
    free(flow->arcs);
    free(flow->order);
}

static int compare_callers(const void *caller, const void *arc)
{
    return ORDER(*(const uint32_t *)caller, ((const struct callgraph_arc *)arc)->caller);
}

/* Divides each arc's flow among its call sites by their counts. */
static void value_calls(struct profile *profile, const struct callgraph *graph, size_t event,
                        uint64_t *flows)
{
    uint64_t *counted = xcalloc(graph->arcs.count, sizeof *counted);
    for (size_t i = 0; i < profile->calls.count; i++) {
        const struct profile_call *call = &profile->calls.items[i];
        const struct callgraph_node *callee =
            &graph->nodes[profile->locations.items[call->target].function];
        const struct callgraph_arc *arc =
            bsearch(&profile->locations.items[call->site].function,
                    graph->arcs.items + callee->first_caller, callee->caller_count, sizeof *arc,
                    compare_callers);
        if (!arc || !call->site)
            continue;
        const size_t index = (size_t)(arc - graph->arcs.items);
        const uint64_t left = arc->calls - counted[index], count = LESSER(call->count, left);
        const uint64_t value = left ? scale_down(flows[index], count, left) : flows[index];
        profile_row(profile, &profile->call_values, i)[event] = value;
        flows[index] -= value;
        counted[index] += count;
    }
    free(counted);
}

void call_flow_value_calls(struct profile *profile)
{
    struct callgraph *graph = callgraph_new(profile, NULL);
    uint64_t *self = xcalloc(profile->functions.count, sizeof *self);
    for (size_t event = 0; event < profile->events.count; event++) {
        for (size_t id = 0; id < profile->functions.count; id++)
            self[id] = graph->nodes[id].self[event];
        struct call_flow flow;
        call_flow_build(&flow, graph, CALL_FLOW_BY_COUNT, self);
        value_calls(profile, graph, event, flow.arcs);
        call_flow_free(&flow);
    }
    free(self);
    callgraph_free(graph);
}
