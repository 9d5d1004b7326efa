/* stack.h - keeps a settled thread's shadow stack in step with the guest where translated code
 * cannot: unusual returns, unwinding, signals and stack switches. All need the lock. */
#pragma once

#include "engine/jit/contexts.h"

/* The slot of an activation that only the end of its thread closes. */
#define NO_SLOT UINT64_MAX

/* A stack whose calls are closed for now. */
struct parked_stack;

static inline struct shadow_frame *stack_top(const struct thread *thread)
{
    return (struct shadow_frame *)thread->shared->top;
}

/* Leaves just the sentinel frame, and no context but `region`'s. */
void stack_init(struct thread *thread, uint32_t region);
/* Opens an activation of the function at the thread's place that nothing called. */
void stack_enter(struct thread *thread, enum edge_role role, guest_addr slot);
/* Closes every activation, without events. */
void stack_close_all(struct thread *thread);

/* Closes the activations that end as rsp moves from `before` to `after`. The place's depth is that
 * of `before`. */
void stack_unwind(struct thread *thread, guest_addr before, guest_addr after);
/* How far `after` is above the last call that stack_unwind() would close. */
uint64_t stack_unwind_overshoot(const struct thread *thread, guest_addr before, guest_addr after);
/* Closes the newest calls for as long as their return addresses are gone from the stack. */
void stack_drop_overwritten(struct thread *thread);
/* Closes the newest call if `target` is its return address. */
bool stack_return_to(struct thread *thread, guest_addr target);
/* Makes room when the shadow stack is full, by closing its deep recursive calls early. */
void stack_make_room(struct thread *thread);

/* Closes every activation, and returns what it takes to open them again. */
struct parked_stack *stack_park(struct thread *thread, guest_addr rsp);
/* Opens them on an empty stack, `shift` bytes from where they were. */
void stack_unpark(struct thread *thread, const struct parked_stack *parked, int64_t shift);
void parked_stack_free(struct parked_stack *parked);

struct parked_frame {
    struct shadow_frame frame;
    uint32_t edge, node;
};

struct parked_stack {
    struct place place;
    guest_addr rsp, base;
    uint32_t generation, count;
    struct parked_frame frames[]; /* Newest first. */
};
