/* plan.c - sorts the locations, and threads each measurement onto a list at its location.
 *
 * Recorded locations ascend within a function already, so one counting sort by function does nearly
 * all the work. */
#include "formats/callgrind/plan.h"

#include <string.h>

#include "base/macros.h"
#include "profile/stack_walk.h"
#include "profile/values.h"

/* A call that a stack shows. */
struct stack_call {
    uint32_t site, callee;
};

struct plan {
    const struct profile *profile;
    size_t width;
    bool by_address, by_line;

    VEC(struct stack_call) stack_calls;
    profile_values stack_values;
    uint32_t *activations; /* Per function, on the stack being visited. */
    bool valued_by_calls[PROFILE_MAX_EVENTS];

    /* Measurements are numbered from 1: costs, then calls, jumps and calls of stacks. */
    uint32_t *first, *next;
    uint32_t *order; /* The locations that have any. */
    size_t count, done;

    struct planned_position position;
    profile_values edge_values;
};

static void enter_frame(void *context, uint32_t id, const uint64_t *values)
{
    struct plan *plan = context;
    const struct profile *profile = plan->profile;
    const struct profile_stack *stack = &profile->stacks.items[id];
    const uint32_t callee = profile->locations.items[stack->location].function;
    /* Inner activations get no cost, so that the calls into a function add up to its own. */
    const bool outermost = plan->activations[callee]++ == 0;
    if (!stack->parent)
        return;
    vec_push(&plan->stack_calls, {profile->stacks.items[stack->parent].location, callee});
    for (size_t event = 0; event < plan->width; event++)
        vec_push(&plan->stack_values,
                 outermost && !plan->valued_by_calls[event] ? values[event] : 0);
}

static void leave_frame(void *context, uint32_t id)
{
    struct plan *plan = context;
    const struct profile *profile = plan->profile;
    plan->activations[profile->locations.items[profile->stacks.items[id].location].function]--;
}

static void derive_calls(struct plan *plan, const bool *parts)
{
    const struct profile *profile = plan->profile;
    if (profile->samples.count == 0)
        return;
    for (size_t i = 0; i < profile->call_values.count; i++)
        plan->valued_by_calls[i % plan->width] |= profile->call_values.items[i] != 0;
    bool needed = false;
    for (size_t event = 0; event < plan->width; event++)
        needed |= !plan->valued_by_calls[event] && profile->totals[event] > 0;
    if (!needed)
        return;
    uint64_t totals[PROFILE_MAX_EVENTS];
    plan->activations = xcalloc(profile->functions.count, sizeof *plan->activations);
    stack_walk(profile, parts, &(struct stack_visitor){enter_frame, leave_frame, plan}, totals);
    free(plan->activations);
}

static void link_item(struct plan *plan, uint32_t *item, uint32_t location, bool wanted)
{
    ++*item;
    if (!wanted)
        return;
    plan->next[*item] = plan->first[location];
    plan->first[location] = *item;
}

static void link_items(struct plan *plan, const bool *parts)
{
    const struct profile *profile = plan->profile;
    plan->first = xcalloc(profile->locations.count, sizeof *plan->first);
    plan->next = xcalloc(1 + profile->costs.count + profile->calls.count + profile->jumps.count +
                             plan->stack_calls.count,
                         sizeof *plan->next);
    uint32_t item = 0;
    vec_for_each (cost, &profile->costs)
        link_item(plan, &item, cost->location, part_is_chosen(parts, cost->part));
    vec_for_each (call, &profile->calls)
        link_item(plan, &item, call->site, call->site && part_is_chosen(parts, call->part));
    vec_for_each (jump, &profile->jumps)
        link_item(plan, &item, jump->site, part_is_chosen(parts, jump->part));
    vec_for_each (call, &plan->stack_calls)
        link_item(plan, &item, call->site, true);
}

static int compare_positions(const struct plan *plan, const struct profile_location *a,
                             const struct profile_location *b)
{
    if (a->function != b->function)
        return ORDER(a->function, b->function);
    if (a->context != b->context)
        return ORDER(a->context, b->context);
    if (plan->by_address && a->address != b->address)
        return ORDER(a->address, b->address);
    if (a->file != b->file)
        return ORDER(a->file, b->file);
    return plan->by_line ? ORDER(a->line, b->line) : 0;
}

static int compare_locations(const void *left, const void *right, void *context)
{
    const struct plan *plan = context;
    const struct profile_location *locations = plan->profile->locations.items;
    return compare_positions(plan, &locations[*(const uint32_t *)left],
                             &locations[*(const uint32_t *)right]);
}

static void sort_unless_sorted(struct plan *plan, uint32_t *ids, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        if (compare_locations(&ids[i - 1], &ids[i], plan) > 0) {
            qsort_r(ids, count, sizeof *ids, compare_locations, plan);
            return;
        }
    }
}

static void sort_locations(struct plan *plan)
{
    const struct profile *profile = plan->profile;
    uint32_t *ends = xcalloc(profile->functions.count + 1, sizeof *ends);
    for (size_t id = 0; id < profile->locations.count; id++)
        ends[profile->locations.items[id].function + 1] += plan->first[id] != 0;
    for (size_t function = 0; function < profile->functions.count; function++)
        ends[function + 1] += ends[function];
    plan->count = ends[profile->functions.count];
    plan->order = xcalloc(plan->count, sizeof *plan->order);
    for (uint32_t id = 0; id < profile->locations.count; id++)
        if (plan->first[id])
            plan->order[ends[profile->locations.items[id].function]++] = id;
    for (size_t function = 0, start = 0; function < profile->functions.count;
         start = ends[function++])
        sort_unless_sorted(plan, plan->order + start, ends[function] - start);
    free(ends);
}

struct plan *plan_new(const struct profile *profile, const bool *parts, bool by_address,
                      bool by_line)
{
    struct plan *plan = xcalloc(1, sizeof *plan);
    plan->profile = profile;
    plan->width = profile->events.count;
    plan->by_address = by_address;
    plan->by_line = by_line;
    derive_calls(plan, parts);
    link_items(plan, parts);
    sort_locations(plan);
    return plan;
}

void plan_free(struct plan *plan)
{
    vec_free(&plan->stack_calls);
    vec_free(&plan->stack_values);
    vec_free(&plan->position.edges);
    vec_free(&plan->edge_values);
    free(plan->first);
    free(plan->next);
    free(plan->order);
    free(plan);
}

/* `row` counts from the first call. */
static struct planned_edge make_edge(const struct plan *plan, size_t row)
{
    const struct profile *profile = plan->profile;
    if (row < profile->calls.count) {
        const struct profile_call *call = &profile->calls.items[row];
        return (struct planned_edge){profile->locations.items[call->target], EDGE_CALL, call->count,
                                     .values = profile_row(profile, &profile->call_values, row)};
    }
    row -= profile->calls.count;
    if (row < profile->jumps.count) {
        const struct profile_jump *jump = &profile->jumps.items[row];
        return (struct planned_edge){profile->locations.items[jump->target],
                                     jump->conditional ? EDGE_CONDITIONAL_JUMP : EDGE_JUMP,
                                     jump->taken, .executed = jump->executed};
    }
    row -= profile->jumps.count;
    const uint32_t id = plan->stack_calls.items[row].callee;
    const struct profile_function *callee = &profile->functions.items[id];
    return (struct planned_edge){
        .target = {callee->address, id, .file = callee->file, .line = callee->line},
        .values = profile_row(profile, &plan->stack_values, row)};
}

static void gather(struct plan *plan, uint32_t location)
{
    const struct profile *profile = plan->profile;
    struct planned_position *position = &plan->position;
    for (uint32_t item = plan->first[location]; item; item = plan->next[item]) {
        if (item > profile->costs.count) {
            vec_push(&position->edges, make_edge(plan, item - 1 - profile->costs.count));
            continue;
        }
        const uint64_t *values = profile_row(profile, &profile->cost_values, item - 1);
        for (size_t event = 0; event < plan->width; event++)
            position->values[event] =
                values[event] + (position->has_cost ? position->values[event] : 0);
        position->has_cost = true;
    }
}

static int compare_edges(const void *left, const void *right, void *plan)
{
    const struct planned_edge *a = left, *b = right;
    return a->kind != b->kind ? ORDER(a->kind, b->kind)
                              : compare_positions(plan, &a->target, &b->target);
}

static void sum_equal_edges(struct plan *plan)
{
    struct planned_edge *edges = plan->position.edges.items;
    const size_t count = plan->position.edges.count;
    qsort_r(edges, count, sizeof *edges, compare_edges, plan);
    plan->edge_values.count = 0;
    vec_resize(&plan->edge_values, count * plan->width);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const struct planned_edge edge = edges[i];
        if (kept == 0 || compare_edges(&edges[kept - 1], &edge, plan) != 0)
            edges[kept++] = (struct planned_edge){.target = edge.target, .kind = edge.kind};
        struct planned_edge *sum = &edges[kept - 1];
        uint64_t *values = profile_row(plan->profile, &plan->edge_values, kept - 1);
        sum->count = value_sum(sum->count, edge.count);
        sum->executed = value_sum(sum->executed, edge.executed);
        sum->values = values;
        if (edge.kind == EDGE_CALL)
            values_add(values, edge.values, plan->width);
    }
    plan->position.edges.count = kept;
}

const struct planned_position *plan_next(struct plan *plan)
{
    if (plan->done == plan->count)
        return NULL;
    const struct profile_location *locations = plan->profile->locations.items;
    struct planned_position *position = &plan->position;
    position->location = locations[plan->order[plan->done]];
    position->has_cost = false;
    position->edges.count = 0;
    do
        gather(plan, plan->order[plan->done++]);
    while (plan->done < plan->count &&
           compare_positions(plan, &position->location, &locations[plan->order[plan->done]]) == 0);
    if (position->edges.count > 1)
        sum_equal_edges(plan);
    return position;
}
