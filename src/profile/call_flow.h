/* call_flow.h - passes self cost up the call graph, so that every unit of it has one path to a
 * root. A function's cost is shared among its callers by the cost of their calls or, where there
 * is none, by their number. The calls that close a cycle carry nothing. */
#pragma once

#include "profile/callgraph.h"

enum { CALL_FLOW_BY_COUNT = -1 };

struct flow_function {
    uint64_t total;    /* Its self cost and the flows to its callees. */
    uint64_t uncalled; /* The part of that which no caller takes. */
};

struct call_flow {
    struct flow_function *functions; /* By id. */
    uint64_t *arcs;                  /* What passes along each arc of the graph. */
    uint32_t *order;                 /* Every function; flow only goes from earlier to later. */
};

/* `self` has a value for each function, and their sum fits 64 bits. `event` is the one whose cost
 * weighs the calls, or CALL_FLOW_BY_COUNT. */
void call_flow_build(struct call_flow *flow, const struct callgraph *graph, int event,
                     const uint64_t *self);
void call_flow_free(struct call_flow *flow);

/* For a profile whose calls have counts and no values: gives each call its part of the flow. */
void call_flow_value_calls(struct profile *profile);

/* `amount` times `part` / `whole`, rounded down. `part` is at most `whole`. */
static inline uint64_t scale_down(uint64_t amount, uint64_t part, uint64_t whole)
{
    return whole ? (uint64_t)((__uint128_t)amount * part / whole) : 0;
}
