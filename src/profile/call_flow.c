/* call_flow.c - orders the call graph and shares costs among callers.
 *
 * Cycles come in call order. Inside one, the next function is always the one with the heaviest
 * call from a function already placed, so the main way into each function is kept. */
#include "profile/call_flow.h"

#include "base/macros.h"

struct weight {
    uint64_t cost, count;
};

struct entry {
    struct weight weight;
    uint32_t function;
};

struct vertex {
    struct weight outside; /* Of the activations that nothing called. */
    struct weight entered; /* The heaviest call from outside its cycle. */
    __uint128_t callers_cost, callers_count;
    uint64_t unshared;
    uint32_t visit, low, cycle, rank; /* Each counts from 1; 0 is "not yet". */
    size_t next_pair;
};

struct builder {
    struct call_flow *flow;
    struct vertex *vertices;
    VEC(uint32_t) members; /* Grouped by cycle, callees first. */
    VEC(struct entry) heap;
    uint32_t visits, placed;
};

static uint64_t add_saturating(uint64_t a, uint64_t b)
{
    return a + b < a ? UINT64_MAX : a + b;
}

static bool lighter(struct weight a, struct weight b)
{
    return a.cost != b.cost ? a.cost < b.cost : a.count < b.count;
}

static int compare_pairs(const void *left, const void *right)
{
    const struct flow_pair *a = left, *b = right;
    return a->caller != b->caller ? ORDER(a->caller, b->caller) : ORDER(a->callee, b->callee);
}

static void collect_pairs(struct builder *builder, const struct profile *profile, size_t event)
{
    struct call_flow *flow = builder->flow;
    struct row_index index = {0};
    vec_reserve(&flow->pairs, 1);
    for (size_t i = 0; i < profile->calls.count; i++) {
        const struct profile_call *call = &profile->calls.items[i];
        const uint64_t cost = profile_row(profile, &profile->call_values, i)[event];
        const uint32_t key[] = {profile->locations.items[call->site].function,
                                profile->locations.items[call->target].function};
        if (call->site == 0) {
            struct weight *outside = &builder->vertices[key[1]].outside;
            *outside = (struct weight){add_saturating(outside->cost, cost),
                                       add_saturating(outside->count, call->count)};
        } else if (key[0] != key[1]) {
            const uint32_t known = vec_find(&flow->pairs, &index, &key);
            if (known == INTERN_MISSING)
                vec_push(&flow->pairs, {.caller = key[0], .callee = key[1]});
            struct flow_pair *pair = &flow->pairs.items[LESSER(known, flow->pairs.count - 1)];
            pair->cost = add_saturating(pair->cost, cost);
            pair->count = add_saturating(pair->count, call->count);
        }
    }
    row_index_free(&index);
    vec_sort(&flow->pairs, compare_pairs);
    for (size_t i = flow->pairs.count; i-- > 0;) {
        struct flow_function *caller = &flow->functions[flow->pairs.items[i].caller];
        caller->first_pair = i;
        caller->pair_count++;
    }
}

/* Tarjan's algorithm, with its own stack. */
static void find_cycles_from(struct builder *builder, uint32_t start)
{
    VEC(uint32_t) path = {0}, open = {0};
    vec_push(&path, start);
    while (path.count > 0) {
        const uint32_t id = path.items[path.count - 1];
        const struct flow_function *row = &builder->flow->functions[id];
        struct vertex *vertex = &builder->vertices[id];
        if (!vertex->visit) {
            vertex->visit = vertex->low = ++builder->visits;
            vec_push(&open, id);
        }
        if (vertex->next_pair < row->pair_count) {
            const uint32_t callee =
                builder->flow->pairs.items[row->first_pair + vertex->next_pair].callee;
            if (!builder->vertices[callee].visit) {
                vec_push(&path, callee);
                continue;
            }
            if (!builder->vertices[callee].cycle)
                vertex->low = LESSER(vertex->low, builder->vertices[callee].low);
            vertex->next_pair++;
            continue;
        }
        path.count--;
        while (vertex->low == vertex->visit && !vertex->cycle && open.count > 0) {
            const uint32_t member = open.items[--open.count];
            builder->vertices[member].cycle = vertex->visit;
            vec_push(&builder->members, member);
        }
    }
    vec_free(&path);
    vec_free(&open);
}

static void heap_push(struct builder *builder, struct entry entry)
{
    vec_push(&builder->heap, entry);
    struct entry *heap = builder->heap.items;
    size_t at = builder->heap.count - 1;
    for (; at > 0 && lighter(heap[(at - 1) / 2].weight, entry.weight); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = entry;
}

static uint32_t heap_pop(struct builder *builder)
{
    struct entry *heap = builder->heap.items;
    const uint32_t heaviest = heap[0].function;
    const size_t count = --builder->heap.count;
    size_t at = 0;
    for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && lighter(heap[child].weight, heap[child + 1].weight);
        if (!lighter(heap[count].weight, heap[child].weight))
            break;
        heap[at] = heap[child];
    }
    heap[at] = heap[count];
    return heaviest;
}

static void place(struct builder *builder, uint32_t id)
{
    struct call_flow *flow = builder->flow;
    struct vertex *vertex = &builder->vertices[id];
    flow->order[builder->placed] = id;
    vertex->rank = ++builder->placed;
    for (size_t i = 0; i < flow->functions[id].pair_count; i++) {
        const struct flow_pair *pair = &flow->pairs.items[flow->functions[id].first_pair + i];
        const struct weight weight = {pair->cost, pair->count};
        struct vertex *callee = &builder->vertices[pair->callee];
        if (callee->rank)
            continue;
        callee->callers_cost += pair->cost;
        callee->callers_count += GREATER(pair->count, 1);
        if (callee->cycle == vertex->cycle)
            heap_push(builder, (struct entry){weight, pair->callee});
        else if (lighter(callee->entered, weight))
            callee->entered = weight;
    }
}

static void place_all(struct builder *builder)
{
    for (size_t i = builder->members.count; i-- > 0;) {
        const uint32_t id = builder->members.items[i];
        const struct vertex *vertex = &builder->vertices[id];
        const bool mostly_outside = lighter(vertex->entered, vertex->outside);
        heap_push(builder, (struct entry){mostly_outside ? vertex->outside : vertex->entered, id});
        if (i > 0 && builder->vertices[builder->members.items[i - 1]].cycle == vertex->cycle)
            continue;
        while (builder->heap.count > 0) {
            const uint32_t next = heap_pop(builder);
            if (!builder->vertices[next].rank)
                place(builder, next);
        }
    }
}

/* Takes one caller's part of what is left of a callee's total. The last caller gets the rest. */
static uint64_t take_flow(struct vertex *callee, const struct flow_pair *pair)
{
    const bool by_cost = callee->callers_cost > 0;
    const uint64_t weight = by_cost ? pair->cost : GREATER(pair->count, 1);
    __uint128_t *whole = by_cost ? &callee->callers_cost : &callee->callers_count;
    const uint64_t taken = (uint64_t)((__uint128_t)callee->unshared * weight / *whole);
    *whole -= weight;
    callee->unshared -= taken;
    return taken;
}

static void share_among_callers(struct builder *builder, const uint64_t *self)
{
    struct call_flow *flow = builder->flow;
    for (size_t rank = builder->placed; rank-- > 0;) {
        const uint32_t id = flow->order[rank];
        struct flow_function *row = &flow->functions[id];
        struct vertex *vertex = &builder->vertices[id];
        row->total = self[id];
        for (size_t i = 0; i < row->pair_count; i++) {
            struct flow_pair *pair = &flow->pairs.items[row->first_pair + i];
            struct vertex *callee = &builder->vertices[pair->callee];
            if (callee->rank > vertex->rank && callee->unshared > 0)
                row->total += pair->flow = take_flow(callee, pair);
        }
        vertex->callers_cost += vertex->outside.cost;
        vertex->callers_count += GREATER(vertex->outside.count, vertex->callers_count == 0);
        vertex->unshared = row->total;
    }
    for (size_t id = 0; id < builder->placed; id++)
        flow->functions[id].uncalled = builder->vertices[id].unshared;
}

void call_flow_build(struct call_flow *flow, const struct profile *profile, size_t event,
                     const uint64_t *self)
{
    const size_t count = profile->functions.count;
    *flow = (struct call_flow){.functions = xcalloc(count, sizeof *flow->functions),
                               .order = xcalloc(count, sizeof *flow->order)};
    struct builder builder = {.flow = flow, .vertices = xcalloc(count, sizeof *builder.vertices)};
    collect_pairs(&builder, profile, event);
    for (uint32_t id = 0; id < count; id++)
        if (!builder.vertices[id].visit)
            find_cycles_from(&builder, id);
    place_all(&builder);
    share_among_callers(&builder, self);
    free(builder.vertices);
    vec_free(&builder.members);
    vec_free(&builder.heap);
}

void call_flow_free(struct call_flow *flow)
{
    free(flow->functions);
    free(flow->order);
    vec_free(&flow->pairs);
}
