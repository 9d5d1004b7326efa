/* cycles.c - Tarjan's strongly connected components, with an explicit stack. */
#include "profile/cycles.h"

#include "base/macros.h"

struct visit {
    uint32_t order; /* From 1; 0 until reached. */
    uint32_t lowest, next_arc;
    bool pending; /* Not yet assigned to a component. */
};

struct search {
    struct callgraph *graph;
    struct visit *visits;
    VEC(uint32_t) path;
    VEC(uint32_t) pending;
    uint32_t reached, cycles;
};

static void reach(struct search *search, uint32_t id)
{
    search->reached++;
    search->visits[id] = (struct visit){search->reached, search->reached, 0, true};
    vec_push(&search->path, id);
    vec_push(&search->pending, id);
}

static void close_component(struct search *search, uint32_t head)
{
    const bool is_cycle = search->pending.items[search->pending.count - 1] != head;
    search->cycles += is_cycle;
    uint32_t id;
    do {
        id = search->pending.items[--search->pending.count];
        search->visits[id].pending = false;
        vec_push(&search->graph->callees_first, id);
        search->graph->nodes[id].cycle = is_cycle ? search->cycles : 0;
        search->graph->nodes[id].recursive |= is_cycle;
    } while (id != head);
}

/* Follows one arc from the end of the path, or retreats if none is left. */
static void step(struct search *search)
{
    struct callgraph *graph = search->graph;
    const uint32_t id = search->path.items[search->path.count - 1];
    struct callgraph_node *node = &graph->nodes[id];
    struct visit *visit = &search->visits[id];
    if (visit->next_arc == node->callee_count) {
        search->path.count--;
        if (visit->lowest == visit->order)
            close_component(search, id);
        return;
    }
    const uint32_t arc = graph->by_caller[node->first_callee + visit->next_arc];
    const uint32_t callee = graph->arcs.items[arc].callee;
    if (!search->visits[callee].order) {
        reach(search, callee); /* The arc is looked at again on the way back. */
        return;
    }
    if (search->visits[callee].pending)
        visit->lowest = LESSER(visit->lowest, search->visits[callee].lowest);
    node->recursive |= callee == id;
    visit->next_arc++;
}

uint32_t cycles_mark(struct callgraph *graph)
{
    const size_t count = graph->profile->functions.count;
    struct search search = {.graph = graph, .visits = xcalloc(count, sizeof *search.visits)};
    for (uint32_t id = 0; id < count; id++) {
        if (!search.visits[id].order)
            reach(&search, id);
        while (search.path.count > 0)
            step(&search);
    }
    free(search.visits);
    vec_free(&search.path);
    vec_free(&search.pending);
    return search.cycles;
}
