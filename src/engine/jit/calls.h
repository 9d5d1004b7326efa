/* calls.h - translates calls, tail calls and returns. Each extends the cursor's chain from the end
 * of the block that is its path. All need the lock. */
#pragma once

#include "engine/jit/cursor.h"

/* A jump within a function, or a tail call, or the jump that leaves a PLT stub. */
bool translate_jump(struct cursor *cursor, guest_addr target, bool indirect);
bool translate_direct_call(struct cursor *cursor, guest_addr target);
/* A call or tail call whose return address is on the stack already. If `now`, the thread is about
 * to make it, so its recursion level is known. */
bool translate_call(struct cursor *cursor, guest_addr target, bool now);
bool translate_return(struct cursor *cursor);

/* By way of `spare`, if it is large. */
void emit_push_address(struct cursor *cursor, guest_addr address, enum reg spare);
/* What a host call lands on: it goes back to the guest's stack. */
void emit_entry(struct cursor *cursor, bool flags_saved);
