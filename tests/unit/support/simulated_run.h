/* simulated_run.h - the profile of a random run of a made-up program, with the true figures. */
#pragma once

#include "profile/profile.h"

enum { RUN_FUNCTIONS = 7 }; /* Named "f1" and so on, with those ids. */

/* What the profile says beside self cost. */
enum run_detail {
    RUN_PAIRS = 1,  /* Calls. */
    RUN_LEVELS = 2, /* With them, recursion levels, roots and jumps. */
    RUN_STACKS = 4,
};

struct simulated_run {
    struct profile *profile; /* The caller frees it. Its second event is three times its first. */
    uint64_t self[RUN_FUNCTIONS + 1], inclusive[RUN_FUNCTIONS + 1], calls[RUN_FUNCTIONS + 1];
};

/* tests/fixtures/native-1.prof holds the run of seed 3, so what a seed gives must not change. */
struct simulated_run simulate_run(uint64_t seed, unsigned detail);
