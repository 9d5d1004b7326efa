/* stack_tree.c - builds stack trees, from recorded stacks or by estimate.
 *
 * Call pairs do not say which of a function's callers led to which of its callees, so the estimate
 * assumes that all led to the same mix. The call flow says how much passes along each pair. Going
 * down from the root, each function's nodes are then divided among its callees in proportion,
 * except that a share too thin to see is not split further. */
#include "profile/stack_tree.h"

#include <string.h>

#include "base/macros.h"
#include "profile/call_flow.h"

enum { THINNEST_SHARE = 20000 }; /* One part in this many of the total. */

/* A node whose cost is still to be divided among its function's callees. At the depth limit
 * the frames in between are left out, and `node` is the last one above it. */
struct share {
    uint64_t left;
    uint32_t node, depth;
};

typedef VEC(struct share) share_list;

struct flow_pair {
    uint32_t caller, callee;
    uint64_t flow;
};

struct estimate {
    struct stack_tree *tree;
    share_list *shares; /* By function. */
    uint64_t grain;
    size_t splits;
};

static uint32_t child_of(struct stack_tree *tree, uint32_t parent, uint32_t function)
{
    const uint32_t key[] = {parent, function};
    const uint32_t known = vec_find(&tree->nodes, &tree->index, &key);
    if (known != INTERN_MISSING)
        return known;
    vec_push(&tree->nodes, {parent, function, 0, 0});
    return (uint32_t)tree->nodes.count - 1;
}

static int compare_shares(const void *left, const void *right)
{
    const struct share *a = left, *b = right;
    return a->left != b->left ? ORDER(b->left, a->left) : ORDER(a->node, b->node);
}

static void hand_down(struct estimate *estimate, struct share *from, uint32_t callee,
                      uint64_t amount)
{
    struct stack_tree *tree = estimate->tree;
    share_list *shares = &estimate->shares[callee];
    from->left -= amount;
    if (shares->count > 0 && estimate->splits++ >= STACK_TREE_ESTIMATE_NODES) {
        shares->items[shares->count - 1].left += amount;
        return;
    }
    if (from->depth + 1 >= STACK_TREE_ESTIMATE_DEPTH)
        vec_push(shares, {amount, from->node, STACK_TREE_ESTIMATE_DEPTH});
    else
        vec_push(shares, {amount, child_of(tree, from->node, callee), from->depth + 1});
}

/* Takes one pair's flow from the caller's shares, which are sorted and of which `pool` is left.
 * Shares before `*first` are used up. */
static void divide(struct estimate *estimate, const struct flow_pair *pair, uint64_t pool,
                   size_t *first)
{
    share_list *shares = &estimate->shares[pair->caller];
    while (shares->items[*first].left == 0)
        ++*first;

    uint64_t chosen = 0;
    for (size_t i = *first; i < shares->count; i++) {
        const uint64_t left = shares->items[i].left;
        if (chosen >= pair->flow && scale_down(pair->flow, left, pool) < estimate->grain)
            break;
        chosen += left;
    }
    uint64_t wanted = pair->flow;
    for (struct share *share = shares->items + *first; wanted > 0; share++) {
        const uint64_t amount = scale_down(wanted, share->left, chosen);
        chosen -= share->left;
        wanted -= amount;
        if (amount > 0)
            hand_down(estimate, share, pair->callee, amount);
    }
}

static int compare_flows(const void *left, const void *right)
{
    const struct flow_pair *a = left, *b = right;
    return a->flow != b->flow ? ORDER(a->flow, b->flow) : ORDER(a->callee, b->callee);
}

static void expand_function(struct estimate *estimate, const struct callgraph *graph,
                            const struct call_flow *flow, uint32_t function)
{
    const struct flow_function *row = &flow->functions[function];
    share_list *shares = &estimate->shares[function];
    if (row->uncalled > 0)
        vec_push(shares, {row->uncalled, child_of(estimate->tree, 0, function), 1});
    vec_sort(shares, compare_shares);

    /* Thin flows go first, while the widest share still has room for them whole. */
    const struct callgraph_node *node = &graph->nodes[function];
    VEC(struct flow_pair) pairs = {0};
    for (uint32_t i = 0; i < node->callee_count; i++) {
        const uint32_t arc = graph->by_caller[node->first_callee + i];
        if (flow->arcs[arc] > 0)
            vec_push(&pairs, {function, graph->arcs.items[arc].callee, flow->arcs[arc]});
    }
    vec_sort(&pairs, compare_flows);
    uint64_t pool = row->total;
    size_t first = 0;
    vec_for_each (pair, &pairs) {
        divide(estimate, pair, pool, &first);
        pool -= pair->flow;
        estimate->tree->estimated = true;
    }
    vec_for_each (share, shares) {
        if (share->depth == STACK_TREE_ESTIMATE_DEPTH && share->left > 0)
            share->node = child_of(estimate->tree, share->node, function);
        estimate->tree->nodes.items[share->node].self += share->left;
    }
    vec_free(shares);
    vec_free(&pairs);
}

static uint32_t function_of_stack(const struct profile *profile, uint32_t stack)
{
    return profile->locations.items[profile->stacks.items[stack].location].function;
}

static void add_unrecorded(struct stack_tree *tree, const struct callgraph *graph, size_t event)
{
    const struct profile *profile = graph->profile;
    uint64_t *self = xcalloc(profile->functions.count, sizeof *self);
    for (size_t id = 0; id < profile->functions.count; id++)
        self[id] = graph->nodes[id].self[event];
    for (size_t i = 0; i < profile->samples.count; i++) {
        uint64_t *left = &self[function_of_stack(profile, profile->samples.items[i].stack)];
        *left -= LESSER(*left, profile_row(profile, &profile->sample_values, i)[event]);
    }

    struct call_flow flow;
    call_flow_build(&flow, graph, (int)event, self);
    struct estimate estimate = {
        .tree = tree,
        .shares = xcalloc(profile->functions.count, sizeof *estimate.shares),
        .grain = profile->totals[event] / THINNEST_SHARE + 1,
    };
    for (size_t i = 0; i < profile->functions.count; i++)
        expand_function(&estimate, graph, &flow, flow.order[i]);
    free(estimate.shares);
    call_flow_free(&flow);
    free(self);
}

/* Returns the cost that it added. */
static uint64_t add_recorded(struct stack_tree *tree, const struct profile *profile, size_t event)
{
    struct {
        uint64_t self;
        uint32_t node;
        bool used;
    } *stacks = xcalloc(profile->stacks.count, sizeof *stacks);
    uint64_t sum = 0;
    for (size_t i = 0; i < profile->samples.count; i++) {
        const uint64_t value = profile_row(profile, &profile->sample_values, i)[event];
        stacks[profile->samples.items[i].stack].self += value;
        sum += value;
    }
    for (size_t i = profile->stacks.count; i-- > 1;) {
        stacks[i].used |= stacks[i].self > 0;
        stacks[profile->stacks.items[i].parent].used |= stacks[i].used;
    }
    for (uint32_t i = 1; i < profile->stacks.count; i++) {
        if (!stacks[i].used)
            continue;
        stacks[i].node = child_of(tree, stacks[profile->stacks.items[i].parent].node,
                                  function_of_stack(profile, i));
        tree->nodes.items[stacks[i].node].self += stacks[i].self;
    }
    if (stacks[0].self > 0) {
        const uint32_t unknown = child_of(tree, 0, 0);
        tree->nodes.items[unknown].self += stacks[0].self;
    }
    free(stacks);
    return sum;
}

/* Past the limit of size, all of a node's cost can move to another stack of its callee. */
static void drop_empty_nodes(struct stack_tree *tree)
{
    uint32_t *new_ids = xcalloc(tree->nodes.count, sizeof *new_ids), kept = 1;
    for (size_t i = 1; i < tree->nodes.count; i++) {
        struct stack_node node = tree->nodes.items[i];
        if (node.total == 0)
            continue;
        node.parent = new_ids[node.parent];
        new_ids[i] = kept;
        tree->nodes.items[kept++] = node;
    }
    tree->nodes.count = kept;
    free(new_ids);
}

static void start(struct stack_tree *tree, const struct profile *profile)
{
    memset(tree, 0, sizeof *tree);
    const char *origin = profile_fact(profile, STACKS_FACT);
    tree->estimated = origin && strcmp(origin, STACKS_ESTIMATED) == 0;
    /* No function has this id, so the root is not mistaken for its own child. */
    vec_push(&tree->nodes, {0, INTERN_MISSING, 0, 0});
}

static void finish(struct stack_tree *tree)
{
    row_index_free(&tree->index);
    tree->nodes.items[0].function = 0;
    for (size_t i = tree->nodes.count; i-- > 1;) {
        struct stack_node *node = &tree->nodes.items[i];
        node->total += node->self;
        tree->nodes.items[node->parent].total += node->total;
    }
    drop_empty_nodes(tree);
}

void stack_tree_build(struct stack_tree *tree, const struct profile *profile, size_t event)
{
    start(tree, profile);
    if (event < profile->events.count &&
        add_recorded(tree, profile, event) < profile->totals[event]) {
        struct callgraph *graph = callgraph_new(profile, NULL);
        add_unrecorded(tree, graph, event);
        callgraph_free(graph);
    }
    finish(tree);
}

void stack_tree_build_unrecorded(struct stack_tree *tree, const struct callgraph *graph,
                                 size_t event)
{
    start(tree, graph->profile);
    add_unrecorded(tree, graph, event);
    finish(tree);
}

void stack_tree_free(struct stack_tree *tree)
{
    vec_free(&tree->nodes);
}
