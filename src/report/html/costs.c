/* costs.c - sums measurements by part, place and function. */
#include "report/html/costs.h"

#include <inttypes.h>

#include "profile/values.h"

static const struct profile *profile_of(const struct place_costs *costs)
{
    return costs->catalogue->sides[costs->side].profile;
}

/* `key` names its function by the profile's id. `values` may be NULL. */
static void add(struct place_costs *costs, struct place_cost_key key, uint64_t calls,
                const uint64_t *values)
{
    const struct profile *profile = profile_of(costs);
    key.function = costs->catalogue->sides[costs->side].function[key.function];
    uint32_t row = vec_find(&costs->rows, &costs->index, &key);
    if (row == INTERN_MISSING) {
        row = (uint32_t)costs->rows.count;
        vec_push(&costs->rows, {key, 0});
        vec_resize(&costs->values, costs->rows.count * profile->events.count);
    }
    values_add(&costs->rows.items[row].calls, &calls, 1);
    if (values)
        values_add(profile_row(profile, &costs->values, row), values, profile->events.count);
}

static void add_cost(struct place_costs *costs, enum place_cost_kind kind, uint32_t row,
                     uint32_t place, uint32_t function)
{
    const struct profile *profile = profile_of(costs);
    add(costs, (struct place_cost_key){kind, profile->costs.items[row].part, place, function}, 0,
        profile_row(profile, &profile->cost_values, row));
}

/* As in the call graph, a call that finds its target active already adds no cost. */
static void add_call(struct place_costs *costs, uint32_t row, uint32_t place)
{
    const struct profile *profile = profile_of(costs);
    const struct profile_call *call = &profile->calls.items[row];
    const struct profile_location *target = &profile->locations.items[call->target];
    const bool nested = profile->contexts.items[target->context].recursion > 0;
    add(costs, (struct place_cost_key){PLACE_CALL, call->part, place, target->function},
        call->count, nested ? NULL : profile_row(profile, &profile->call_values, row));
}

void place_costs_add(struct place_costs *costs, const struct measure *measure, uint32_t place)
{
    const struct profile *profile = profile_of(costs);
    const uint32_t step = profile->locations.items[measure->location].inlined;
    if (measure->kind == MEASURE_COST)
        add_cost(costs, PLACE_SELF, measure->row, place, profile->inlines.items[step].function);
    else if (measure->kind == MEASURE_CALL)
        add_call(costs, measure->row, place);
}

void place_costs_add_inlined(struct place_costs *costs, const struct measure *measure,
                             uint32_t place, uint32_t function)
{
    add_cost(costs, PLACE_INLINED, measure->row, place, function);
}

void place_costs_finish(struct place_costs *costs, FILE *json)
{
    static const char *const names[PLACE_KIND_COUNT] = {"self", "calls", "inlined"};
    for (uint32_t kind = 0; kind < PLACE_KIND_COUNT; kind++) {
        fprintf(json, "%s\"%s\":[", kind ? "]," : "{", names[kind]);
        for (size_t i = 0, count = 0; i < costs->rows.count; i++) {
            const struct place_cost *row = &costs->rows.items[i];
            if (row->key.kind != kind)
                continue;
            fprintf(json, "%s[%" PRIu32 ",%" PRIu32 ",%" PRIu32 ",%" PRIu64, comma(count++),
                    row->key.part, row->key.place, row->key.function, row->calls);
            catalogue_write_values(costs->catalogue, costs->side,
                                   profile_row(profile_of(costs), &costs->values, i), json);
            fputc(']', json);
        }
    }
    fputs("]}", json);
    vec_free(&costs->rows);
    vec_free(&costs->values);
    row_index_free(&costs->index);
}
