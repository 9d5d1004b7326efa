/* merge.h - adds profiles up by function, so that runs of different builds can be summed. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

struct merger;

struct merger *merger_new(void) NEVER_NULL;

/* Adds `profile`, which is not retained. Events are matched by name; one that a profile lacks
 * counts 0 there. Fails if there are too many events, their units differ, or a sum overflows. */
bool merger_add(struct merger *merger, const struct profile *profile, struct error *err);

/* Releases the merger and returns the sum, which the caller owns. */
struct profile *merger_finish(struct merger *merger) NEVER_NULL;
