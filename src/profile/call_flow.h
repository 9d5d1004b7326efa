/* call_flow.h - passes self cost up the call graph, so that every unit of it has one path to a
 * root.
 *
 * A function's cost is shared among its callers by the inclusive cost of their calls or, where
 * there is none, by their number. The calls that close a cycle carry nothing. */
#pragma once

#include "profile/profile.h"

struct flow_pair {
    uint32_t caller, callee;
    uint64_t cost, count; /* As the profile has them. */
    uint64_t flow;
};

struct flow_function {
    uint64_t total;    /* Its self cost and the flows to its callees. */
    uint64_t uncalled; /* The part of that which no caller takes. */
    size_t first_pair, pair_count;
};

struct call_flow {
    struct flow_function *functions; /* By id. */
    VEC(struct flow_pair) pairs;     /* Sorted by caller, then callee. No function calls itself. */
    uint32_t *order;                 /* Every function; flow only goes from earlier to later. */
};

/* `self` has a value for each function, and their sum fits 64 bits. */
void call_flow_build(struct call_flow *flow, const struct profile *profile, size_t event,
                     const uint64_t *self);
void call_flow_free(struct call_flow *flow);

/* `amount` times `part` / `whole`, rounded down. `part` is at most `whole`. */
static inline uint64_t scale_down(uint64_t amount, uint64_t part, uint64_t whole)
{
    return whole ? (uint64_t)((__uint128_t)amount * part / whole) : 0;
}
