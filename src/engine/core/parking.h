/* parking.h - keeps the stacks that are not running. All need the lock. */
#pragma once

#include "engine/core/stack.h"

/* Takes over a stack that was left at its `sp`. Any that was left there before is displaced,
 * unless only that one is true to the guest's stack: another thread has run it since. */
void parking_add(struct parked_stack *parked);
void parking_remove(struct parked_stack *parked);
void parking_clear(void);

/* The stack that can go on with `sp` in the code of `span`, or NULL. */
struct parked_stack *parking_find(guest_addr sp, const struct code_span *span);
/* A stack that has been copied elsewhere, as Go does to resize it, and whose newest call returns to
 * `pc` with `sp`; or NULL. It is the caller's to free, and `*shift` says how far it has moved. The
 * first of these tries only the one that was parked last. */
struct parked_stack *parking_take_just_moved(guest_addr pc, guest_addr sp, int64_t *shift);
struct parked_stack *parking_take_moved(guest_addr pc, guest_addr sp, int64_t *shift);
