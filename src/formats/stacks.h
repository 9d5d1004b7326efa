/* stacks.h - what the readers of formats that hold whole stacks share. */
#pragma once

#include "profile/tally.h"

enum { STACKS_MAX_DEPTH = 1000000 };

/* Adds a sample and its self cost. One without frames, stack 0, goes to the unknown function. */
static inline void stacks_tally(struct tally *tally, struct profile_sample sample,
                                const uint64_t *values)
{
    const uint32_t leaf = tally->profile->stacks.items[sample.stack].location;
    tally_cost(tally, (struct profile_cost){sample.part, leaf}, values);
    tally_sample(tally, sample, values);
}
