/* breakdown.h - a profile's cost by line, file, object, thread, process, region, or function as the
 * source has it. For real functions and their calls see callgraph.h. */
#pragma once

#include "profile/callgraph.h"

/* What a row's `id` refers to is given beside each. */
enum breakdown_kind {
    BY_INLINED, /* A function: the innermost one, whether inlined or real. */
    BY_LINE,    /* A file, with `line`. */
    BY_FILE,    /* A file: that of the innermost inlined code. */
    BY_OBJECT,
    BY_THREAD,
    BY_PROCESS,
    BY_REGION, /* The first region of each name; 0 for cost outside all regions. */
};

struct breakdown_row {
    uint32_t id, line;
    uint32_t function; /* BY_LINE: the innermost function there. Lines of no file go by it too. */
    bool inlined;      /* BY_INLINED: the function was met as an inlined one. */
    bool estimated;    /* The profile does not determine `inclusive`. */
    /* Per event. Inclusive cost adds what is called from, inlined into or nested in the row. */
    uint64_t *self, *inclusive;
};

struct breakdown {
    uint64_t totals[PROFILE_MAX_EVENTS]; /* Of the chosen parts. */
    VEC(struct breakdown_row) rows;
    profile_values values;
};

/* `parts` is a choice, as in parts.h. The result does not refer to the profile. */
struct breakdown *breakdown_new(const struct profile *profile, const bool *parts,
                                enum breakdown_kind kind) NEVER_NULL;
void breakdown_free(struct breakdown *breakdown); /* Accepts NULL. */

/* Puts the dearest rows first. */
void breakdown_sort(struct breakdown *breakdown, int event, bool inclusive);
