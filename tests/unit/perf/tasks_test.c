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
    struct task_process process = {0};
    uint64_t seed = 1;
    for (uint32_t module = 1; module < 1000; module++) {
        const uint64_t start = random_below(&seed, WIDTH - 30),
                       end = start + random_below(&seed, 30);
        const uint64_t offset = random_below(&seed, 1000);
        task_process_map(&process, (struct code_mapping){start, end, offset, module});
        for (uint64_t at = start; at < end; at++) {
            expected[at].offset = offset + at - start;
            expected[at].module = module;
        }
        for (uint64_t at = 0; at < WIDTH; at++) {
            const struct code_mapping *found = task_process_find(&process, at);
            assert_int_equal(found ? found->module : 0, expected[at].module);
            assert_int_equal(found ? found->offset + at - found->start : 0, expected[at].offset);
        }
    }
    vec_free(&process.mappings);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(later_mappings_replace_earlier_ones)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
