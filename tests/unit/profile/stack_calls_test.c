/* stack_calls_test.c - the calls that stacks imply. */
#include "profile/stack_calls.h"
#include "support/unit.h"

static uint32_t push(struct profile *profile, uint32_t parent, const char *name, uint32_t line)
{
    const uint32_t function = profile_function(profile, (struct profile_function){.name = name});
    const uint32_t location =
        profile_location(profile, (struct profile_location){.function = function, .line = line});
    return profile_stack(profile, (struct profile_stack){parent, location});
}

static uint64_t cost_from_line(const struct profile *profile, uint32_t part, uint32_t line)
{
    uint64_t cost = 0;
    for (size_t i = 0; i < profile->calls.count; i++) {
        const struct profile_call *call = &profile->calls.items[i];
        if (call->part == part && profile->locations.items[call->site].line == line)
            cost += *profile_row(profile, &profile->call_values, i);
    }
    return cost;
}

static void parts_stay_apart_and_recursion_counts_once(void **state)
{
    (void)state;
    struct profile *profile = profile_new();
    profile_add_event(profile, (struct profile_event){.name = "samples"});
    const uint32_t thread = profile_thread(profile, (struct profile_thread){.tid = 2});
    const uint32_t other = profile_part(profile, (struct profile_part){.thread = thread});
    const uint32_t outer = push(profile, push(profile, 0, "main", 10), "walk", 20);
    const uint32_t leaf = push(profile, push(profile, outer, "walk", 21), "leaf", 30);
    profile_add_sample(profile, (struct profile_sample){0, leaf}, (uint64_t[]){5});
    profile_add_sample(profile, (struct profile_sample){0, outer}, (uint64_t[]){2});
    profile_add_sample(profile, (struct profile_sample){other, leaf}, (uint64_t[]){100});
    profile_add_sample(profile, (struct profile_sample){other, 0}, (uint64_t[]){1000});

    stack_calls_add(profile);
    assert_int_equal(profile->calls.count, 6);
    assert_int_equal(cost_from_line(profile, 0, 10), 7);
    assert_int_equal(cost_from_line(profile, 0, 20), 0);
    assert_int_equal(cost_from_line(profile, 0, 21), 5);
    assert_int_equal(cost_from_line(profile, other, 10), 100);
    profile_free(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parts_stay_apart_and_recursion_counts_once)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
