/* stack_calls.h - the calls that recorded stacks imply, by part and call site. */
#pragma once

#include "profile/profile.h"

/* Appends a call, of unknown count, for each frame of each part's stacks that has a caller. As in
 * the call graph, a frame whose function is active already gets no cost. */
void stack_calls_add(struct profile *profile);
