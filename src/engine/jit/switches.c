/* switches.c - parked stacks, found by the rsp at which they were left. */
#include "engine/jit/switches.h"

#include "base/hash.h"
#include "engine/jit/stack.h"

enum {
    PARKING_SPACES = 1 << 17, /* A stack that loses its space comes back without its callers. */
    GRANULE = 256,
    RESUME_RANGE = 1024, /* How far above its parked rsp a stack is looked for. */
    /* Unwinding lands near the call that it abandons; further up is a stack inside a frame. */
    LARGEST_OVERSHOOT = 2048,
    LARGEST_ALLOCA = 64 << 20,
    BASE_SLACK = 256, /* A new stack may start with saved registers to pop. */
    MOVED_FRAMES = 3,
};

static struct parked_stack **spaces;

static struct parked_stack **space_for(guest_addr rsp)
{
    if (!spaces)
        spaces = pages_map(PARKING_SPACES * sizeof *spaces);
    /* Two ways, since a program with many coroutines has many collisions. */
    struct parked_stack **pair = &spaces[hash_mix(rsp / GRANULE, 0) % PARKING_SPACES & ~1ul];
    const bool second = pair[1] && pair[1]->rsp / GRANULE == rsp / GRANULE;
    return second || (pair[0] && pair[0]->rsp / GRANULE != rsp / GRANULE) ? pair + 1 : pair;
}

static struct parked_stack **holding(guest_addr parked_rsp, guest_addr rsp)
{
    struct parked_stack **space = space_for(parked_rsp);
    return *space && (*space)->rsp <= rsp && rsp <= (*space)->base &&
                   (*space)->rsp / GRANULE == parked_rsp / GRANULE
               ? space
               : NULL;
}

static struct parked_stack **find_parked(const struct thread *thread, guest_addr rsp)
{
    struct parked_stack **space = NULL;
    for (guest_addr below = 0; below <= RESUME_RANGE && !space; below += GRANULE)
        space = holding(rsp - below, rsp);
    for (int i = 0; i < RECENT_STACKS && !space; i++)
        space = holding(thread->recent_stacks[i], rsp);
    return space;
}

static void park(struct thread *thread, guest_addr rsp)
{
    struct parked_stack **space = space_for(rsp);
    if (*space)
        parked_stack_free(*space);
    *space = stack_park(thread, rsp);
    thread->recent_stacks[thread->stacks_parked++ % RECENT_STACKS] = rsp;
}

static void resume(struct thread *thread, struct parked_stack **space, guest_addr before,
                   int64_t shift)
{
    struct parked_stack *parked = *space;
    *space = NULL;
    park(thread, before);
    stack_unpark(thread, parked, shift);
    stack_unwind(thread, parked->rsp + shift, thread->regs[RSP]);
    parked_stack_free(parked);
}

void switches_follow_rsp(struct thread *thread, guest_addr before, bool like_a_switch)
{
    const guest_addr rsp = thread->regs[RSP];
    thread->last_return = thread->place.pc;
    const bool upwards = rsp >= before || on_signal_stack(thread, before);
    const bool within = upwards && (rsp <= thread->stack_base || on_signal_stack(thread, rsp));
    if (within &&
        (!like_a_switch || stack_unwind_overshoot(thread, before, rsp) <= LARGEST_OVERSHOOT)) {
        stack_unwind(thread, before, rsp);
        return;
    }
    struct parked_stack **space = find_parked(thread, rsp);
    if (space) {
        resume(thread, space, before, 0);
        stack_drop_overwritten(thread); /* The stack may serve another coroutine by now. */
    } else if (rsp < before && before - rsp < (like_a_switch ? BASE_SLACK : LARGEST_ALLOCA)) {
        stack_unwind(thread, before, rsp);
    } else {
        park(thread, before);
        thread->stack_base = rsp + BASE_SLACK;
    }
}

/* Go copies a stack to grow it. The copy is known by a return address that the original has. */
static bool adopt_moved_stack(struct thread *thread, guest_addr target)
{
    for (unsigned age = 1; age <= RECENT_STACKS; age++) {
        const guest_addr rsp = thread->recent_stacks[(thread->stacks_parked - age) % RECENT_STACKS];
        struct parked_stack **space = holding(rsp, rsp);
        for (unsigned i = 0; space && i < LESSER((*space)->count, MOVED_FRAMES); i++) {
            const struct parked_frame *saved = &(*space)->frames[i];
            if (edge_at(saved->edge)->site.return_address == target) {
                resume(thread, space, thread->regs[RSP] - BASE_SLACK,
                       (int64_t)(thread->regs[RSP] - saved->frame.slot));
                return true;
            }
        }
    }
    return false;
}

static bool is_empty(const struct thread *thread)
{
    return thread->shared->top == thread->shared->bottom && !inlined_edge(thread->place.context);
}

void switches_return(struct thread *thread, guest_addr target, unsigned extra)
{
    const guest_addr before = thread->regs[RSP], after = before + 8 + extra;
    bool matched = stack_return_to(thread, target);
    if (!matched) {
        /* A switch through rbp, or a call on another stack that has ended, shows only now. */
        const guest_addr slot = stack_top(thread)->slot;
        const bool away = before > thread->stack_base || slot - before > LARGEST_OVERSHOOT;
        struct parked_stack **space = away ? find_parked(thread, before) : NULL;
        if (space)
            resume(thread, space, slot == NO_SLOT ? thread->stack_base - BASE_SLACK : slot, 0);
        else if (!is_empty(thread) || !adopt_moved_stack(thread, target))
            stack_unwind(thread, before, before);
        matched = stack_return_to(thread, target);
    }
    if (!matched)
        stack_unwind(thread, before, after);
    thread->regs[RSP] = after;
    thread->place.pc = target;
    if (matched || !is_empty(thread))
        return;
    thread->stack_base = GREATER(thread->stack_base, after + BASE_SLACK);
    if (mappings_span(target).start == target)
        stack_enter(thread, EDGE_ROOT, after);
}
