/* inclusive.c - bounds what the calls into a function claim.
 *
 * A function's floor is its self cost plus the calls that leave its cycle: those cannot overlap.
 * The floors of a cycle's members add up to the cost of the whole cycle, which is a ceiling for
 * each of them. */
#include "profile/inclusive.h"

#include "base/macros.h"
#include "profile/values.h"

static bool is_within_cycle(const struct callgraph *graph, const struct callgraph_arc *arc)
{
    const uint32_t cycle = graph->nodes[arc->callee].cycle;
    return arc->caller == arc->callee ||
           (cycle && arc->caller != CALLGRAPH_ROOT && graph->nodes[arc->caller].cycle == cycle);
}

/* Takes up to `excess` from the arcs into `node` that are, or are not, within its cycle, each in
 * proportion. Returns what is left to take. */
static __uint128_t trim_arcs(struct callgraph *graph, const struct callgraph_node *node,
                             size_t event, bool within, __uint128_t excess)
{
    struct callgraph_arc *arcs = graph->arcs.items + node->first_caller;
    __uint128_t sum = 0;
    for (size_t i = 0; i < node->caller_count; i++)
        if (is_within_cycle(graph, &arcs[i]) == within)
            sum += arcs[i].cost[event];
    const __uint128_t taken = LESSER(excess, sum);
    __uint128_t kept = sum - taken; /* At most the inclusive cost, so the product below fits. */
    for (size_t i = 0; i < node->caller_count && taken && sum; i++) {
        if (is_within_cycle(graph, &arcs[i]) != within)
            continue;
        const uint64_t claimed = arcs[i].cost[event];
        arcs[i].cost[event] = (uint64_t)(claimed * kept / sum);
        kept -= arcs[i].cost[event];
        sum -= claimed;
    }
    return excess - taken;
}

/* `node->inclusive` holds the floor, or more if stacks have shown that. */
static void settle_node(struct callgraph *graph, struct callgraph_node *node, size_t event,
                        enum call_evidence evidence, uint64_t ceiling)
{
    struct callgraph_arc *arcs = graph->arcs.items + node->first_caller;
    __uint128_t claimed = 0;
    for (size_t i = 0; i < node->caller_count; i++)
        claimed += arcs[i].cost[event];
    const bool believed = claimed > 0 && evidence == CALLS_ROOTED;
    /* Code that is entered in the middle runs without a call. */
    const __uint128_t cost =
        GREATER(claimed, believed ? node->self[event] : node->inclusive[event]);
    node->inclusive[event] = (uint64_t)LESSER(cost, ceiling);
    node->estimated |= cost > ceiling || (node->cycle && evidence == CALLS_PAIRS_ONLY);

    if (claimed > ceiling)
        trim_arcs(graph, node, event, false,
                  trim_arcs(graph, node, event, true, claimed - ceiling));
    else /* The arc from the root sorts last. */
        arcs[node->caller_count - 1].cost[event] += node->inclusive[event] - (uint64_t)claimed;
}

void inclusive_settle(struct callgraph *graph, size_t event, enum call_evidence evidence,
                      uint32_t cycle_count)
{
    const size_t count = graph->profile->functions.count;
    uint64_t *cycle_costs = xcalloc(cycle_count + 1, sizeof *cycle_costs);
    for (struct callgraph_node *node = graph->nodes; node < graph->nodes + count; node++) {
        uint64_t floor = node->self[event];
        for (size_t i = 0; i < node->callee_count; i++) {
            const struct callgraph_arc *arc =
                &graph->arcs.items[graph->by_caller[node->first_callee + i]];
            if (!is_within_cycle(graph, arc))
                floor = value_sum(floor, arc->cost[event]);
        }
        cycle_costs[node->cycle] = value_sum(cycle_costs[node->cycle], floor);
        node->inclusive[event] = GREATER(node->inclusive[event], floor);
    }
    for (struct callgraph_node *node = graph->nodes; node < graph->nodes + count; node++) {
        uint64_t ceiling = graph->totals[event];
        if (node->cycle && evidence == CALLS_PAIRS_ONLY)
            ceiling = LESSER(ceiling, cycle_costs[node->cycle]);
        if (node->present)
            settle_node(graph, node, event, evidence, ceiling);
    }
    free(cycle_costs);
}
