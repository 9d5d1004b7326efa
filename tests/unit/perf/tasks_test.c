/* tasks_test.c - mappings that replace each other, against a table with a row for each address. */
#include "perf/tasks.h"

#include "support/unit.h"

static void later_mappings_replace_earlier_ones(void **state)
{
    (void)state;
    enum { WIDTH = 200 };
    struct {
        uint64_t offset;
        uint32_t module;
    } expected[WIDTH] = {0};
    struct tasks tasks = {0};
    uint64_t seed = 1;
    for (uint32_t module = 1; module < 1000; module++) {
        const uint64_t start = random_below(&seed, WIDTH - 30),
                       end = start + random_below(&seed, 30);
        const uint64_t offset = random_below(&seed, 1000);
        tasks_map(&tasks, 7, (struct code_mapping){start, end, offset, module});
        for (uint64_t at = start; at < end; at++) {
            expected[at].offset = offset + at - start;
            expected[at].module = module;
        }
        for (uint64_t at = 0; at < WIDTH; at++) {
            const struct code_mapping *found = task_process_find(tasks.processes.items, at);
            assert_int_equal(found ? found->module : 0, expected[at].module);
            assert_int_equal(found ? found->offset + at - found->start : 0, expected[at].offset);
        }
    }
    assert_int_equal(tasks.mapping_count, tasks.processes.items[0].mappings.count);
    tasks_free(&tasks);
}

static void mappings_last_until_the_last_thread_ends(void **state)
{
    (void)state;
    struct tasks tasks = {0};
    tasks_map(&tasks, 7, (struct code_mapping){.start = 1, .end = 2});
    tasks_fork(&tasks, &(struct perf_record){.pid = 7, .tid = 8, .parent = {7, 7}});
    tasks_fork(&tasks, &(struct perf_record){.pid = 9, .tid = 9, .parent = {7, 8}});
    tasks_exit(&tasks, &(struct perf_record){.pid = 7, .tid = 7});
    tasks_exit(&tasks, &(struct perf_record){.pid = 7, .tid = 7});
    assert_int_equal(tasks.mapping_count, 2);
    tasks_exit(&tasks, &(struct perf_record){.pid = 7, .tid = 8});
    assert_null(task_process_find(&tasks.processes.items[0], 1));
    assert_non_null(task_process_find(&tasks.processes.items[1], 1));
    tasks_free(&tasks);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(later_mappings_replace_earlier_ones),
                                       cmocka_unit_test(mappings_last_until_the_last_thread_ends)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
