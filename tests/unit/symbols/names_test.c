/* names_test.c - demangling, source paths, and lists of functions that overlap. */
#include <stdio.h>
#include <string.h>

#include "base/macros.h"
#include "support/unit.h"
#include "symbols/demangle.h"
#include "symbols/overlay.h"
#include "symbols/source_path.h"

static void assert_and_free(char *found, const char *expected)
{
    assert_non_null(found);
    assert_string_equal(found, expected);
    free(found);
}

static void demangles_cpp_and_rust(void **state)
{
    (void)state;
    assert_and_free(demangle("_ZNK2ns3Box4sizeEi"), "ns::Box::size(int) const");
    assert_and_free(demangle("_Z1fv.cold"), "f() [clone .cold]");
    assert_and_free(demangle("_ZN3app4Pair3sum17h0123456789abcdefE"), "app::Pair::sum");
    assert_and_free(demangle("_ZN3app3run17h0123456789abcdefE.llvm.42"), "app::run");
    assert_and_free(demangle("_RINvCs1234_3app3maxmEB2_"), "app::max::<u32>");
    assert_and_free(demangle("_RNvC03run"), "::run"); /* A crate without a name. */
    assert_null(demangle("i"));
    assert_null(demangle("_Z9short"));
}

static void bounds_the_work_of_demangling(void **state)
{
    (void)state;
    char symbol[9000] = "_Z2000";
    memset(symbol + 6, 'i', 2001);
    char *name = demangle(symbol);
    assert_int_equal(strlen(name), 2000 + strlen("(int)"));
    free(name);
    memset(stpcpy(symbol, "_Z8500"), 'i', 8501);
    assert_null(demangle(symbol));

    /* Each argument is a template of two copies of the one before. */
    char *end = stpcpy(symbol, "_Z1f1AIiiE");
    for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
        end += sprintf(end, "S_IS%c_S%c_E", *digit, *digit);
    assert_null(demangle(symbol));
}

static void spells_each_path_once(void **state)
{
    (void)state;
    assert_and_free(source_path_join("/no/build", "../src/./a.c"), "/no/src/a.c");
    assert_and_free(source_path_join("/no/build", "/no//a.c"), "/no/a.c");
    assert_and_free(source_path_join("./malloc", "./malloc/arena.c"), "malloc/arena.c");
    assert_and_free(source_path_join("./elf", "../include/list.h"), "include/list.h");
    assert_and_free(source_path_join(NULL, "../../a/../b.c"), "../../b.c");
}

static void shows_the_top_layer_everywhere(void **state)
{
    (void)state;
    enum { WIDTH = 100 };
    uint64_t seed = 1;
    for (int round = 0; round < 500; round++) {
        uint64_t expected[WIDTH] = {0}, found[WIDTH] = {0}, reached = 0;
        layer_list layers = {0};
        for (uint64_t rank = 1, count = random_below(&seed, 30); rank <= count; rank++) {
            const uint64_t start = random_below(&seed, WIDTH);
            const uint64_t end = start + random_below(&seed, WIDTH - start + 1);
            vec_push(&layers, {start, end, rank});
            for (uint64_t at = start; at < end; at++)
                expected[at] = rank;
        }
        overlay_flatten(&layers);
        vec_for_each (piece, &layers) {
            assert_true(reached <= piece->start && piece->start < piece->end);
            for (reached = piece->start; reached < piece->end; reached++)
                found[reached] = piece->rank;
        }
        assert_memory_equal(found, expected, sizeof found);
        vec_free(&layers);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(demangles_cpp_and_rust), cmocka_unit_test(bounds_the_work_of_demangling),
        cmocka_unit_test(spells_each_path_once), cmocka_unit_test(shows_the_top_layer_everywhere)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
