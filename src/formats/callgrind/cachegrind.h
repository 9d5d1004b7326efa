/* cachegrind.h - writes Cachegrind's subset of the Callgrind format: self cost per line. */
#pragma once

#include <stdio.h>

#include "profile/parts.h"

/* Writes from `events:` to `summary:`; the caller has written `desc:` lines and `cmd:`. `parts` is
 * a choice, as in profile/parts.h. */
void cachegrind_emit(FILE *out, const struct profile *profile, const bool *parts);
