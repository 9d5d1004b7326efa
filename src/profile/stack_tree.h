/* stack_tree.h - the cost of one event as a tree of call stacks, for flame graphs and the like.
 *
 * Recorded stacks are used as they are. Cost that has none is placed by estimate from the pairs of
 * caller and callee. Either way the root's total is the profile's, and the self values of a
 * function's nodes add up to its self cost. */
#pragma once

#include "profile/callgraph.h"

/* The fact that marks a profile whose stacks came from an estimate, and its value. */
#define STACKS_FACT "stacks"
#define STACKS_ESTIMATED "estimated from call pairs"

/* Frames are real functions: inlining, contexts and threads are folded. A parent comes before its
 * children, siblings have different functions, and only the root can have a total of 0. */
struct stack_node {
    uint32_t parent, function;
    uint64_t self, total;
};

struct stack_tree {
    VEC(struct stack_node) nodes; /* Node 0 is the root, which stands for no function. */
    bool estimated;               /* Some callers are a guess. Output must say so. */
    struct row_index index;
};

/* An estimate has at most this many nodes beyond two for each function, and at most this depth. */
enum { STACK_TREE_ESTIMATE_NODES = 100000, STACK_TREE_ESTIMATE_DEPTH = 512 };

/* Each fills `tree`. The second leaves out the cost that has recorded stacks. */
void stack_tree_build(struct stack_tree *tree, const struct profile *profile, size_t event);
void stack_tree_build_unrecorded(struct stack_tree *tree, const struct callgraph *graph,
                                 size_t event);
void stack_tree_free(struct stack_tree *tree);
