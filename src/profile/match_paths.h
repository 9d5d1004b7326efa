/* match_paths.h - pairs the paths of two profiles, whose checkouts may lie in different places. */
#pragma once

#include "profile/match.h"

typedef VEC(const char *) path_list;

/* Gives each path a number, in arrays that the caller frees. Two paths share one when they are
 * equal or, failing that, alone in sharing their last components. A path without a peer has a
 * number of its own, for which path_is_paired() is false. */
void match_paths(const path_list paths[SIDE_COUNT], uint32_t *numbers[SIDE_COUNT]);

enum { PATH_UNPAIRED = 1 << 30 };

static inline bool path_is_paired(uint32_t number)
{
    return number < PATH_UNPAIRED;
}
