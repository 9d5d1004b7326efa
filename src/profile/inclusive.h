/* inclusive.h - settles inclusive cost from arcs, for an event that stacks do not cover. */
#pragma once

#include "profile/callgraph.h"

/* How far the calls of a profile can be believed. */
enum call_evidence {
    CALLS_PAIRS_ONLY, /* Nested calls within a cycle were counted again at each level. */
    CALLS_LEVELLED,   /* Outermost activations are told apart from inner ones. */
    CALLS_ROOTED,     /* And those that nothing called are listed too. */
};

/* Sets the inclusive cost of every node, and adjusts the arcs into it to add up to that. Every
 * present node must have an arc from the root. */
void inclusive_settle(struct callgraph *graph, size_t event, enum call_evidence evidence,
                      uint32_t cycle_count);
