/* plan.h - puts a profile's measurements in the order in which a Callgrind file lists them. */
#pragma once

#include "profile/parts.h"

/* A call or a jump that starts at some location. */
struct planned_edge {
    struct profile_location target;
    enum { EDGE_CALL, EDGE_JUMP, EDGE_CONDITIONAL_JUMP } kind;
    uint64_t count, executed;
    const uint64_t *values; /* Of a call. */
};

/* Everything at one position, as far as the file tells positions apart. */
struct planned_position {
    struct profile_location location;
    bool has_cost;
    uint64_t values[PROFILE_MAX_EVENTS];
    VEC(struct planned_edge) edges; /* Equal ones are summed. */
};

struct plan;

/* Positions differ by address only with `by_address`, and by line only with `by_line`. Where the
 * profile has stacks instead of calls, calls are derived from those. */
struct plan *plan_new(const struct profile *profile, const bool *parts, bool by_address,
                      bool by_line) NEVER_NULL;
void plan_free(struct plan *plan);

/* The next position, grouped by function and context; NULL after the last. It is valid until the
 * next call. */
const struct planned_position *plan_next(struct plan *plan);
