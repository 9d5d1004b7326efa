/* costs.h - adds up what one function of one profile spent at each of its places, which are lines
 * or instructions. */
#pragma once

#include "report/html/catalogue.h"
#include "report/listing.h"

enum place_cost_kind { PLACE_SELF, PLACE_CALL, PLACE_INLINED, PLACE_KIND_COUNT };

struct place_cost_key {
    uint32_t kind, part, place;
    uint32_t function; /* The one called or inlined there, by the page's id. */
};

struct place_cost {
    struct place_cost_key key;
    uint64_t calls;
};

/* Set the first two members and zero the rest. */
struct place_costs {
    const struct catalogue *catalogue;
    enum side side;
    VEC(struct place_cost) rows;
    profile_values values;
    struct row_index index;
};

/* Adds a cost or a call. A jump is ignored. */
void place_costs_add(struct place_costs *costs, const struct measure *measure, uint32_t place);
/* Adds a cost again, at the place where `function`, an id of the profile, was inlined. */
void place_costs_add_inlined(struct place_costs *costs, const struct measure *measure,
                             uint32_t place, uint32_t function);

/* Writes them as Costs, and releases them. */
void place_costs_finish(struct place_costs *costs, FILE *json);
