/* unit.c - seeded random numbers for property tests. */
#include "support/unit.h"

#include "base/hash.h"

uint64_t random_below(uint64_t *seed, uint64_t bound)
{
    ++*seed;
    return hash_mix(hash_mix(0, *seed), *seed) % bound;
}
