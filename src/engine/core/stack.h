/* stack.h - opens and closes a synced thread's activations, as translated code would. All need the
 * lock. */
#pragma once

#include "engine/core/contexts.h"

/* A stack whose calls are closed for now. */
struct parked_stack {
    struct parked_stack *older, *newer; /* For parking.c. */
    struct point point;
    guest_addr sp;
    uint32_t generation, count;
    struct parked_frame {
        struct shadow_frame frame;
        uint32_t edge, node;
    } frames[]; /* Newest first. */
};

static inline struct shadow_frame *stack_top(const struct thread *thread)
{
    return (struct shadow_frame *)thread->shared->top;
}

static inline size_t stack_height(const struct thread *thread)
{
    return (thread->shared->bottom - thread->shared->top) / sizeof(struct shadow_frame);
}

/* Only with `stream_hooks`. */
static inline uint8_t *frame_reported(const struct thread *thread, const struct shadow_frame *frame)
{
    return thread->reported + (frame - thread->shadow_limit) * sizeof *frame;
}

/* One step of a walk from the newest activation outwards. */
struct activation {
    const struct edge *edge; /* NULL past the outermost. */
    uint32_t context;
    guest_addr slot;
    const struct shadow_frame *frame; /* Its own, or that of the activation it is inlined into. */
};

struct activation stack_newest(const struct thread *thread);
struct activation stack_outer(struct activation inner);
/* On the guest's stack. True also if the edge pushes none, or its slot is not known. */
bool return_address_is_at(const struct edge *edge, guest_addr slot);

/* Leaves just the sentinel frame, and no context but `region`'s. */
void stack_init(struct thread *thread, uint32_t region);
/* Opens an activation of the function at the thread's point that nothing called. */
void stack_enter(struct thread *thread, enum edge_role role, guest_addr slot);
/* Opens the first of a thread that starts with the stack pointer that it has. */
void stack_enter_thread(struct thread *thread);
/* Opens one that the instruction at `site` has jumped to. */
void stack_enter_by_jump(struct thread *thread, enum call_kind kind, guest_addr site);
/* Closes the newest activation, which must exist, and returns its edge. */
const struct edge *stack_close(struct thread *thread);
/* The same in two steps. The second needs no lock, unless it ends a signal handler. */
struct closing stack_next_closing(const struct thread *thread);
const struct edge *stack_close_known(struct thread *thread, struct closing closing);
/* Closes every activation, without events. */
void stack_close_all(struct thread *thread);
/* Makes room when the shadow stack is full, by closing its deep recursive calls early. */
void stack_make_room(struct thread *thread);

/* Closes the activations of the newest `frames`, and returns what it takes to open them again. */
struct parked_stack *stack_park(struct thread *thread, size_t frames);
/* The same for `count` frames that stay open, and whose newest activation has `context`. */
struct parked_stack *stack_copy(const struct shadow_frame *frames, size_t count, uint32_t context);
/* Opens them on an empty stack, `shift` bytes from where they were. */
void stack_unpark(struct thread *thread, const struct parked_stack *parked, int64_t shift);
struct parked_stack *parked_stack_copy(const struct parked_stack *parked);
void parked_stack_free(struct parked_stack *parked);
