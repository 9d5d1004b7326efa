/* legacy.h - what pprof's older forms share: stacks of addresses, then text that places them. */
#pragma once

#include "formats/lines.h"
#include "formats/pprof/mapping.h"

enum { LEGACY_MAX_EVENTS = 4 };

/* Its addresses are `addresses[first]` onwards, the innermost first. */
struct legacy_sample {
    size_t first, depth;
    uint64_t values[LEGACY_MAX_EVENTS];
};

struct legacy_profile {
    VEC(struct legacy_sample) samples;
    VEC(uint64_t) addresses;
    bool exact_leaf; /* The innermost address is that of an instruction, not a return address. */
    bool is_java;    /* Addresses are only ids, which the text names. */
};

/* Reads the text after the samples, and adds them to `profile`, which has its events already. */
bool legacy_finish(const struct legacy_profile *legacy, struct lines *trailer,
                   const struct read_options *options, struct profile *profile, struct error *err);
void legacy_free(struct legacy_profile *legacy);
