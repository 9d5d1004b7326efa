/* match.h - finds which functions and files of two profiles are the same in the source.
 *
 * A match gathers a function's clones, cold parts and inlined copies on both sides. Functions are
 * paired by stable name, with object and file telling namesakes apart, wherever the checkout lies.
 * What is left (renamed or stripped functions) is paired by equal cost, then by position. */
#pragma once

#include "profile/profile.h"

enum side { SIDE_OLD, SIDE_NEW, SIDE_COUNT };

struct matched_function {
    const char *name[SIDE_COUNT];  /* Stable; NULL on a side that lacks the function. */
    uint32_t function[SIDE_COUNT]; /* The member that best stands for it, or 0. */
    bool real[SIDE_COUNT];         /* Whether it ran out of line, rather than only inlined. */
};

struct profile_match {
    VEC(struct matched_function) functions; /* Row 0 holds function 0 of both sides. */
    uint32_t *of_function[SIDE_COUNT];      /* From a function's id to its row above. */
    uint32_t *of_file[SIDE_COUNT];          /* From a file's id to a number shared by its peer. */
    struct string_pool strings;
};

/* The result is the caller's, and does not refer to the profiles. */
struct profile_match *profile_match(const struct profile *old,
                                    const struct profile *new) NEVER_NULL;
void profile_match_free(struct profile_match *match); /* Accepts NULL. */

/* The name to show: the new one, unless the function is gone. */
static inline const char *matched_name(const struct matched_function *function)
{
    return function->name[function->name[SIDE_NEW] ? SIDE_NEW : SIDE_OLD];
}
