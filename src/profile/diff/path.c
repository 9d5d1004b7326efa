/* path.c - finds the call stack that holds most of the change, where both profiles have stacks. */
#include "profile/diff/steps.h"
#include "profile/parts.h"

struct path_node {
    uint32_t parent, function;
    uint64_t cost[SIDE_COUNT]; /* Of the stacks at and below it. */
    uint32_t main_child;
};

struct path_tree {
    VEC(struct path_node) nodes;
    struct row_index index;
};

static uint32_t child_of(struct path_tree *tree, uint32_t parent, uint32_t function)
{
    const uint32_t key[] = {parent, function};
    if (parent && tree->nodes.items[parent].function == function)
        return parent; /* Direct recursion, or another part of the function. */
    const uint32_t row = vec_find(&tree->nodes, &tree->index, &key);
    if (row != INTERN_MISSING)
        return row;
    vec_push(&tree->nodes, {.parent = parent, .function = function});
    return (uint32_t)tree->nodes.count - 1;
}

static void add_stacks(struct path_tree *tree, const struct diff *diff, enum side side)
{
    const struct profile *profile = diff->comparison->profiles[side];
    uint32_t *node_of = xcalloc(profile->stacks.count, sizeof *node_of);
    for (size_t i = 1; i < profile->stacks.count; i++) {
        const struct profile_stack *stack = &profile->stacks.items[i];
        const uint32_t function = profile->locations.items[stack->location].function;
        node_of[i] = child_of(tree, node_of[stack->parent],
                              diff->comparison->match->of_function[side][function]);
    }
    for (size_t i = 0; i < profile->samples.count; i++)
        if (part_is_chosen(diff->comparison->parts[side], profile->samples.items[i].part))
            tree->nodes.items[node_of[profile->samples.items[i].stack]].cost[side] +=
                profile_row(profile, &profile->sample_values, i)[diff->event->index[side]];
    free(node_of);
}

void diff_find_path(struct diff *diff)
{
    if (!diff->comparison->profiles[SIDE_OLD]->samples.count ||
        !diff->comparison->profiles[SIDE_NEW]->samples.count)
        return;
    struct path_tree tree = {0};
    vec_push(&tree.nodes, {.parent = UINT32_MAX});
    for (enum side side = 0; side < SIDE_COUNT; side++)
        add_stacks(&tree, diff, side);

    const double direction = change_of(diff->total) < 0 ? -1 : 1;
    struct path_node *nodes = tree.nodes.items;
    for (uint32_t i = (uint32_t)tree.nodes.count; i-- > 1;) {
        struct path_node *parent = &nodes[nodes[i].parent];
        const double best = parent->main_child ? change_of(nodes[parent->main_child].cost) : 0;
        if (direction * change_of(nodes[i].cost) > direction * best)
            parent->main_child = i;
        for (enum side side = 0; side < SIDE_COUNT; side++)
            parent->cost[side] += nodes[i].cost[side];
    }
    /* The path ends where no one callee holds half of the change that is left. */
    for (uint32_t at = nodes[0].main_child; at;) {
        const struct path_node *node = &nodes[at];
        vec_push(&diff->path, node->function);
        for (enum side side = 0; side < SIDE_COUNT; side++)
            diff->path_cost[side] = node->cost[side];
        at = node->main_child;
        if (size_of_change(nodes[at].cost) < size_of_change(node->cost) / 2)
            break;
    }
    vec_free(&tree.nodes);
    row_index_free(&tree.index);
}
