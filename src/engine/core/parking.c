/* parking.c - a parked stack is found by the stack pointer at which it was left, or else among
 * the newest. It is believed only if it has the right function at the stack pointer, and the
 * guest's stack still has its return addresses. */
#include "engine/core/parking.h"

#include "base/hash.h"

enum {
    SPACES = 1 << 17, /* A stack that loses its space comes back without its callers. */
    GRANULE = 256,
    RESUME_RANGE = 1024,    /* How far above where it was left a stack is looked for. */
    RECENT_STACKS = 8,      /* Those that are found at any distance. */
    NEAR_STACK_FRAMES = 16, /* More than a scheduler has open when it resumes a coroutine. */
};

static struct parked_stack **spaces, *newest;

static struct parked_stack **space_for(guest_addr sp)
{
    if (!spaces)
        spaces = pages_map(SPACES * sizeof *spaces);
    /* Two ways, since a program with many coroutines has many collisions. */
    struct parked_stack **pair = &spaces[hash_mix(sp / GRANULE, 0) % SPACES & ~1ul];
    const bool second = pair[1] && pair[1]->sp / GRANULE == sp / GRANULE;
    return second || (pair[0] && pair[0]->sp / GRANULE != sp / GRANULE) ? pair + 1 : pair;
}

void parking_remove(struct parked_stack *parked)
{
    *space_for(parked->sp) = NULL;
    *(parked->newer ? &parked->newer->older : &newest) = parked->older;
    if (parked->older)
        parked->older->newer = parked->newer;
}

static void drop(struct parked_stack *parked)
{
    parking_remove(parked);
    parked_stack_free(parked);
}

static bool is_intact(const struct parked_stack *parked, guest_addr sp, int64_t shift)
{
    for (unsigned i = 0; i < parked->count; i++) {
        const struct call_site *site = &edge_at(parked->frames[i].edge)->site;
        const guest_addr slot = parked->frames[i].frame.slot + shift;
        guest_addr found;
        if (site->tail || !site->address || slot < sp)
            continue;
        if (!guest_read(&found, slot, sizeof found) || found != site->return_address)
            return false;
    }
    return true;
}

void parking_add(struct parked_stack *parked)
{
    struct parked_stack **space = space_for(parked->sp);
    if (*space && !is_intact(parked, parked->sp, 0) && is_intact(*space, (*space)->sp, 0)) {
        parked_stack_free(parked);
        return;
    }
    if (*space)
        drop(*space);
    *space = parked;
    parked->newer = NULL;
    parked->older = newest;
    if (newest)
        newest->newer = parked;
    newest = parked;
}

void parking_clear(void)
{
    while (newest)
        drop(newest);
}

static bool holds(const struct parked_stack *parked, guest_addr sp, const struct code_span *span)
{
    if (!parked || sp < parked->sp)
        return false;
    uint32_t context = parked->point.context;
    for (const struct parked_frame *at = parked->frames; at < parked->frames + parked->count;) {
        const struct edge *inlined = inlined_edge(context);
        if (at->frame.slot - context_at(context)->offset >= sp)
            /* By Callgrind's rules, code may run in another function's activation. */
            return (jit.rules.calls_by_target || context_suits(context, span)) &&
                   is_intact(parked, sp, 0);
        context = (inlined ? inlined : edge_at(at++->edge))->is.caller;
    }
    return false;
}

struct parked_stack *parking_find(guest_addr sp, const struct code_span *span)
{
    for (guest_addr below = 0; newest && below <= RESUME_RANGE; below += GRANULE)
        if (holds(*space_for(sp - below), sp, span))
            return *space_for(sp - below);
    struct parked_stack *parked = newest;
    for (int age = 0; parked && age < RECENT_STACKS; age++, parked = parked->older)
        if (holds(parked, sp, span))
            return parked;
    return NULL;
}

/* The call that it was left in is its newest. Or else it is one that went on, after a load of the
 * stack pointer, on a stack so near that the two were taken for one. */
static bool has_moved(const struct parked_stack *parked, guest_addr pc, guest_addr sp,
                      int64_t *shift)
{
    bool may_be_left = true;
    for (unsigned i = 0; i < LESSER(parked->count, NEAR_STACK_FRAMES); i++) {
        const struct call_site *site = &edge_at(parked->frames[i].edge)->site;
        if (site->tail && i + 1 < parked->count)
            continue;
        *shift = (int64_t)(sp - sizeof pc - parked->frames[i].frame.slot);
        if (may_be_left && site->return_address == pc && is_intact(parked, sp, *shift))
            return true;
        may_be_left = site->depth == DEPTH_UNKNOWN;
    }
    return false;
}

struct parked_stack *parking_find_moved(guest_addr pc, guest_addr sp, int most, int64_t *shift)
{
    struct parked_stack *parked = newest;
    for (int age = 0; parked && age < most; age++, parked = parked->older)
        if (has_moved(parked, pc, sp, shift))
            return parked;
    return NULL;
}
