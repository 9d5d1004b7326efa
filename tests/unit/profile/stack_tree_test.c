/* stack_tree_test.c - recorded stacks stay exact; estimates conserve cost and stay bounded. */
#include "profile/stack_tree.h"

#include <string.h>

#include "base/macros.h"
#include "support/unit.h"

/* Function N has location N. */
static struct profile *with_functions(uint32_t count)
{
    struct profile *profile = profile_new();
    profile_add_event(profile, (struct profile_event){.name = "Ir"});
    for (uint32_t id = 1; id <= count; id++) {
        profile_function(profile, (struct profile_function){.name = "f", .address = id});
        profile_location(profile, (struct profile_location){.function = id});
    }
    return profile;
}

static void add_self(struct profile *profile, uint32_t function, uint64_t cost)
{
    profile_add_cost(profile, (struct profile_cost){0, function}, &cost);
}

static void add_call(struct profile *profile, uint32_t from, uint32_t to, uint64_t count,
                     uint64_t cost)
{
    profile_add_call(profile, (struct profile_call){0, from, to, count}, &cost);
}

/* `path` has one digit for each function. */
static uint64_t self_at(const struct stack_tree *tree, const char *path)
{
    size_t at = 0;
    for (size_t i = 1; i < tree->nodes.count && *path; i++) {
        if (tree->nodes.items[i].parent == at &&
            (int)tree->nodes.items[i].function == *path - '0') {
            at = i;
            path++;
        }
    }
    return *path ? 0 : tree->nodes.items[at].self;
}

static void check_and_free(struct profile *profile)
{
    struct stack_tree tree;
    stack_tree_build(&tree, profile, 0);
    assert_int_equal(tree.nodes.items[0].total, profile->totals[0]);
    assert_true(tree.nodes.count <= STACK_TREE_ESTIMATE_NODES + 2 * profile->functions.count);
    uint64_t *self = xcalloc(profile->functions.count, sizeof *self);
    uint32_t *depths = xcalloc(tree.nodes.count, sizeof *depths);
    for (size_t i = 1; i < tree.nodes.count; i++) {
        const struct stack_node *node = &tree.nodes.items[i];
        assert_true(node->parent < i && node->total > 0);
        depths[i] = depths[node->parent] + 1;
        assert_true(depths[i] <= STACK_TREE_ESTIMATE_DEPTH);
        self[node->function] += node->self;
    }
    for (size_t i = 0; i < profile->costs.count; i++)
        assert_int_equal(self[profile->costs.items[i].location], profile->cost_values.items[i]);
    free(depths);
    free(self);
    stack_tree_free(&tree);
    profile_free(profile);
}

static void shares_by_cost_or_else_by_count(void **state)
{
    (void)state;
    for (uint64_t costed = 0; costed < 2; costed++) {
        struct profile *profile = with_functions(5);
        add_call(profile, 1, 2, 1, 300 * costed);
        add_call(profile, 1, 3, 1, 100 * costed);
        add_call(profile, 2, 4, 5, 300 * costed);
        add_call(profile, 3, 4, 5, 100 * costed);
        add_call(profile, 4, 5, 10, 200 * costed);
        add_call(profile, 5, 4, 90, 9000 * costed);
        add_self(profile, 4, 200);
        add_self(profile, 5, 200);
        struct stack_tree tree;
        stack_tree_build(&tree, profile, 0);
        assert_true(tree.estimated);
        assert_int_equal(self_at(&tree, "1245"), costed ? 150 : 100);
        assert_int_equal(self_at(&tree, "134"), costed ? 50 : 100);
        stack_tree_free(&tree);
        check_and_free(profile);
    }
}

static void keeps_recorded_stacks(void **state)
{
    (void)state;
    struct profile *profile = with_functions(2);
    uint32_t stack = 0;
    for (const char *path = "1212"; *path; path++)
        stack = profile_stack(profile, (struct profile_stack){stack, *path - '0'});
    profile_add_sample(profile, (struct profile_sample){0, stack}, &(uint64_t){7});
    add_self(profile, 2, 7);
    add_call(profile, 1, 2, 2, 7);
    struct stack_tree tree;
    stack_tree_build(&tree, profile, 0);
    assert_false(tree.estimated);
    assert_int_equal(tree.nodes.count, 5);
    assert_int_equal(self_at(&tree, "1212"), 7);
    stack_tree_free(&tree);
    check_and_free(profile);
}

static void conserves_cost_in_random_graphs(void **state)
{
    (void)state;
    for (uint64_t round = 0, seed = 1; round < 300; round++) {
        const uint32_t count = 1 + random_below(&seed, 40);
        const uint64_t bound = 1ULL << random_below(&seed, 58);
        struct profile *profile = with_functions(count);
        for (uint32_t id = 0; id <= count; id++)
            add_self(profile, id, random_below(&seed, bound));
        for (uint64_t left = random_below(&seed, count * 4); left > 0; left--) {
            const uint32_t from = random_below(&seed, count + 1);
            const uint32_t to = random_below(&seed, count + 1);
            const uint64_t calls = random_below(&seed, 3);
            add_call(profile, from, to, calls, random_below(&seed, bound * 64));
        }
        check_and_free(profile);
    }
}

static void bounds_a_graph_with_exponentially_many_paths(void **state)
{
    (void)state;
    enum { COUNT = 20000 };
    struct profile *profile = with_functions(COUNT);
    for (uint32_t id = 1; id <= COUNT; id++) {
        add_self(profile, id, 1000000);
        for (uint32_t to = id + 1; to <= LESSER(id + 3, COUNT); to++)
            add_call(profile, id, to, 1, 0);
    }
    check_and_free(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shares_by_cost_or_else_by_count),
        cmocka_unit_test(keeps_recorded_stacks),
        cmocka_unit_test(conserves_cost_in_random_graphs),
        cmocka_unit_test(bounds_a_graph_with_exponentially_many_paths),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
