/* match_test.c - functions paired across rebuilds. */
#include "profile/match.h"

#include "base/macros.h"
#include "support/unit.h"

struct member {
    enum side side;
    const char *name, *file;
    uint64_t cost;
    int set; /* Members must match exactly when this is equal. */
};

static void assert_sets(const struct member *members, size_t count)
{
    struct profile *profiles[] = {profile_new(), profile_new()};
    uint32_t ids[16];
    for (size_t i = 0; i < count; i++) {
        struct profile *profile = profiles[members[i].side];
        profile_add_event(profile, (struct profile_event){.name = "Ir"});
        const uint32_t file = profile_file(profile, (struct profile_file){.path = members[i].file});
        ids[i] = profile_function(profile,
                                  (struct profile_function){.name = members[i].name, .file = file});
        const uint32_t at =
            profile_location(profile, (struct profile_location){.function = ids[i]});
        profile_add_cost(profile, (struct profile_cost){.location = at}, &members[i].cost);
    }
    struct profile_match *match = profile_match(profiles[SIDE_OLD], profiles[SIDE_NEW]);
    for (size_t a = 0; a < count; a++)
        for (size_t b = 0; b < a; b++)
            assert_int_equal(match->of_function[members[a].side][ids[a]] ==
                                 match->of_function[members[b].side][ids[b]],
                             members[a].set == members[b].set);
    profile_match_free(match);
    profile_free(profiles[SIDE_OLD]);
    profile_free(profiles[SIDE_NEW]);
}

static void keeps_namesakes_apart_in_a_moved_checkout(void **state)
{
    (void)state;
    static const struct member members[] = {
        {SIDE_OLD, "init", "/ci/1/net/util.c", 1, 1},
        {SIDE_OLD, "init", "/ci/1/db/util.c", 2, 2},
        {SIDE_NEW, "init.isra.0", "/home/x/db/util.c", 1, 2},
        {SIDE_NEW, "init", "/home/x/net/util.c", 2, 1},
        {SIDE_OLD, "run", "/ci/1/run.c", 5, 3},
        {SIDE_NEW, "run.cold", "/home/x/log.h", 6, 3},
        {SIDE_NEW, "run", "/home/x/start.c", 7, 3},
    };
    assert_sets(members, COUNT_OF(members));
}

static void pairs_renamed_functions_by_cost(void **state)
{
    (void)state;
    static const struct member members[] = {
        {SIDE_OLD, "parse", "a.c", 100, 1},
        {SIDE_NEW, "read", "a.c", 100, 1},
        {SIDE_OLD, "gone", "a.c", 7, 2},
        {SIDE_NEW, "added", "a.c", 8, 3},
    };
    assert_sets(members, COUNT_OF(members));
}

static void follows_stripped_functions_that_moved(void **state)
{
    (void)state;
    static const struct member members[] = {
        {SIDE_OLD, "p+0x10", "", 11, 1}, {SIDE_OLD, "p+0x20", "", 22, 2},
        {SIDE_OLD, "p+0x30", "", 33, 3}, {SIDE_NEW, "p+0x20", "", 11, 1},
        {SIDE_NEW, "p+0x30", "", 99, 2}, {SIDE_NEW, "p+0x50", "", 33, 3},
    };
    assert_sets(members, COUNT_OF(members));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keeps_namesakes_apart_in_a_moved_checkout),
        cmocka_unit_test(pairs_renamed_functions_by_cost),
        cmocka_unit_test(follows_stripped_functions_that_moved),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
