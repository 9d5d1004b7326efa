/* liveness.h - looks ahead in the guest's code. Needs the lock. */
#pragma once

#include "engine/jit/contexts.h"

/* Whether anything may see the arithmetic flags as they are at `place`. */
bool flags_are_live(struct place place);
/* The same where a call enters the function `id`, which is asked at each of its sites. */
bool callee_needs_flags(uint32_t id, struct place entry);

/* Whether the code at `pc` goes straight on to a `ret` or an indirect jump, as the end of a
 * context switch does. */
bool leads_to_transfer(guest_addr pc);

/* Whether a function is small and can only leave by returning. */
bool function_is_leaf(uint32_t id);
