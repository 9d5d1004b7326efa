/* intern_test.c - row indexes and string pools against plain searches. */
#include "base/intern.h"

#include <stdio.h>
#include <string.h>

#include "support/unit.h"

static void finds_the_first_equal_row(void **state)
{
    (void)state;
    VEC(uint64_t) rows = {0};
    struct row_index index = {0};
    uint64_t seed = 1;
    for (int round = 0; round < 3000; round++) {
        const uint64_t key = random_below(&seed, 1000);
        uint32_t expected = INTERN_MISSING;
        for (size_t i = rows.count; i-- > 0;)
            if (rows.items[i] == key)
                expected = (uint32_t)i;
        assert_int_equal(vec_find(&rows, &index, &key), expected);
        vec_push(&rows, key);
    }
    row_index_free(&index);
    vec_free(&rows);
}

static void stores_a_string_once(void **state)
{
    (void)state;
    struct string_pool pool = {0};
    const char *first = string_pool_add(&pool, "12345", 2);
    for (int i = 0; i < 50000; i++) {
        char text[16];
        snprintf(text, sizeof text, "%d", i);
        assert_string_equal(string_pool_add(&pool, text, strlen(text)), text);
    }
    assert_ptr_equal(string_pool_add(&pool, "12", 2), first);
    assert_int_equal(pool.count, 50000);
    string_pool_free(&pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(finds_the_first_equal_row),
                                       cmocka_unit_test(stores_a_string_once)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
