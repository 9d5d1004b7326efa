/* analysis_test.c - call graphs, breakdowns and sums of random runs against their true figures. */
#include "support/unit.h"

#include "profile/breakdown.h"
#include "profile/merge.h"
#include "support/simulated_run.h"

enum { SEEDS = 200 };

static void check_graph(const struct simulated_run *run, unsigned detail)
{
    struct callgraph *graph = callgraph_new(run->profile, NULL);
    for (uint32_t id = 1; id <= RUN_FUNCTIONS; id++) {
        const struct callgraph_node *node = &graph->nodes[id];
        uint64_t from_callers = 0;
        for (uint32_t i = 0; i < node->caller_count; i++)
            from_callers += graph->arcs.items[node->first_caller + i].cost[0];
        assert_int_equal(from_callers, node->inclusive[0]);
        assert_int_equal(node->self[0], run->self[id]);
        assert_int_equal(node->calls, detail & RUN_PAIRS ? run->calls[id] : 0);
        assert_in_range(node->inclusive[0], node->self[0], graph->totals[0]);
        assert_true(!node->estimated || detail == RUN_PAIRS);
        if (!node->estimated) {
            assert_int_equal(node->inclusive[0], run->inclusive[id]);
            assert_int_equal(node->inclusive[1], 3 * run->inclusive[id]);
        }
    }
    callgraph_free(graph);
}

static void inclusive_cost_is_true_or_marked(void **state)
{
    (void)state;
    const unsigned details[] = {RUN_PAIRS, RUN_PAIRS | RUN_LEVELS, RUN_STACKS,
                                RUN_PAIRS | RUN_LEVELS | RUN_STACKS};
    for (uint64_t seed = 0; seed < 4 * SEEDS; seed++) {
        const struct simulated_run run = simulate_run(seed, details[seed % 4]);
        check_graph(&run, details[seed % 4]);
        profile_free(run.profile);
    }
}

static void check_breakdown(const struct simulated_run *run, enum breakdown_kind kind)
{
    struct breakdown *exact = breakdown_new(run->profile, NULL, kind);
    run->profile->samples.count = 0;
    struct breakdown *by_calls = breakdown_new(run->profile, NULL, kind);
    uint64_t sum = 0;
    for (size_t i = 0; i < exact->rows.count; i++) {
        const struct breakdown_row *row = &exact->rows.items[i], *other = &by_calls->rows.items[i];
        sum += row->self[0];
        assert_false(row->estimated);
        assert_true(other->estimated || other->inclusive[0] == row->inclusive[0]);
        assert_true(other->inclusive[0] <= exact->totals[0]);
        if (kind == BY_INLINED && !row->inlined)
            assert_int_equal(row->inclusive[0], run->inclusive[row->id]);
        if (kind == BY_REGION)
            assert_int_equal(row->inclusive[0], row->id == 1 ? exact->totals[0] : row->self[0]);
    }
    assert_int_equal(sum, run->profile->totals[0]);
    breakdown_free(exact);
    breakdown_free(by_calls);
}

static void breakdowns_by_calls_agree_with_stacks_or_are_marked(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 4 * SEEDS; seed++) {
        const struct simulated_run run = simulate_run(seed, RUN_PAIRS | RUN_LEVELS | RUN_STACKS);
        check_breakdown(&run, seed % (BY_REGION + 1));
        profile_free(run.profile);
    }
}

static void builds_add_up_by_function(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct simulated_run sum = simulate_run(seed, RUN_PAIRS | RUN_LEVELS);
        const struct simulated_run moved = simulate_run(seed + 1, RUN_PAIRS | RUN_LEVELS);
        for (uint32_t id = 1; id <= RUN_FUNCTIONS; id++) {
            moved.profile->functions.items[id].address += 64;
            sum.self[id] += moved.self[id];
            sum.inclusive[id] += moved.inclusive[id];
            sum.calls[id] += moved.calls[id];
        }
        struct error err;
        struct merger *merger = merger_new();
        assert_true(merger_add(merger, sum.profile, &err) &&
                    merger_add(merger, moved.profile, &err));
        assert_int_equal(sum.profile->functions.count, RUN_FUNCTIONS + 2);
        profile_free(sum.profile);
        sum.profile = merger_finish(merger);
        assert_int_equal(sum.profile->functions.count, RUN_FUNCTIONS + 2);
        check_graph(&sum, RUN_PAIRS | RUN_LEVELS);
        profile_free(sum.profile);
        profile_free(moved.profile);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(inclusive_cost_is_true_or_marked),
        cmocka_unit_test(breakdowns_by_calls_agree_with_stacks_or_are_marked),
        cmocka_unit_test(builds_add_up_by_function),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
