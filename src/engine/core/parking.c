/* parking.c - a parked stack is found by the stack pointer at which it was left, or else among the
 * newest. It is believed only if it has the right function at the stack pointer, and the guest's
 * stack still has its return addresses.
 *
 * A stack that loses its place to another may have been moved first. So one of each *shape*, or
 * sequence of calls, is kept; it serves for every moved stack with those return addresses. */
#include "engine/core/parking.h"

#include "base/hash.h"

enum {
    SPACES = 1 << 17,
    SHAPES = 1 << 12,
    SHAPE_WAYS = 4,
    DEEPEST_SHAPE = 1 << 12,
    MOVED_STACKS = 1 << 12, /* How many of those that are parked are tried. */
    GRANULE = 256,
    RESUME_RANGE = 1024,    /* How far above where it was left a stack is looked for. */
    RECENT_STACKS = 8,      /* Those that are found at any distance. */
    NEAR_STACK_FRAMES = 16, /* More than a scheduler has open when it resumes a coroutine. */
};

static struct parked_stack **spaces, *newest;
static struct shape {
    uint64_t hash;
    struct parked_stack *stack;
} shapes[SHAPES];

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

static void set_shape(struct shape *shape, uint64_t hash, struct parked_stack *stack)
{
    if (shape->stack)
        parked_stack_free(shape->stack);
    *shape = (struct shape){hash, stack};
}

/* Takes over a stack that is not parked. */
static void keep_shape(struct parked_stack *stack)
{
    if (stack->count > DEEPEST_SHAPE) {
        parked_stack_free(stack);
        return;
    }
    uint64_t hash = hash_mix(stack->point.context, 0);
    for (unsigned i = 0; i < stack->count; i++)
        hash = hash_mix(hash, stack->frames[i].edge);
    struct shape *ways = &shapes[hash % SHAPES & -SHAPE_WAYS];
    unsigned way = 0;
    while (way < SHAPE_WAYS && ways[way].stack && ways[way].hash != hash)
        way++;
    set_shape(&ways[way < SHAPE_WAYS ? way : hash % SHAPE_WAYS], hash, stack);
}

/* One step of a walk from a parked stack's newest activation outwards, inlined ones too. */
struct parked_call {
    const struct edge *edge; /* NULL past the outermost. */
    uint32_t context, frame;
    guest_addr slot;
};

static struct parked_call call_at(const struct parked_stack *parked, uint32_t context,
                                  uint32_t frame)
{
    if (frame == parked->count)
        return (struct parked_call){0};
    const struct edge *inlined = inlined_edge(context);
    return (struct parked_call){inlined ? inlined : edge_at(parked->frames[frame].edge), context,
                                frame,
                                parked->frames[frame].frame.slot - context_at(context)->offset};
}

static struct parked_call newest_call(const struct parked_stack *parked)
{
    return call_at(parked, parked->point.context, 0);
}

static struct parked_call outer_call(const struct parked_stack *parked, struct parked_call inner)
{
    return call_at(parked, inner.edge->is.caller, inner.frame + !inner.edge->is.inlined);
}

static bool is_intact(const struct parked_stack *parked, guest_addr sp, int64_t shift)
{
    for (struct parked_call call = newest_call(parked); call.edge; call = outer_call(parked, call))
        if (call.slot + shift >= sp && !return_address_is_at(call.edge, call.slot + shift))
            return false;
    return true;
}

void parking_add(struct parked_stack *parked)
{
    struct parked_stack **space = space_for(parked->sp);
    if (*space && !is_intact(parked, parked->sp, 0) && is_intact(*space, (*space)->sp, 0)) {
        keep_shape(parked);
        return;
    }
    struct parked_stack *displaced = *space;
    if (displaced) {
        parking_remove(displaced);
        keep_shape(displaced);
    }
    *space = parked;
    parked->newer = NULL;
    parked->older = newest;
    if (newest)
        newest->newer = parked;
    newest = parked;
}

void parking_clear(void)
{
    for (struct parked_stack *parked; (parked = newest);) {
        parking_remove(parked);
        parked_stack_free(parked);
    }
    for (struct shape *shape = shapes; spaces && shape < shapes + SHAPES; shape++)
        set_shape(shape, 0, NULL);
}

static bool holds(const struct parked_stack *parked, guest_addr sp, const struct code_span *span)
{
    if (!parked || sp < parked->sp)
        return false;
    struct parked_call call = newest_call(parked);
    while (call.edge && call.slot < sp)
        call = outer_call(parked, call);
    /* By Callgrind's rules, code may run in another function's activation. */
    return call.edge && (jit.rules.calls_by_target || context_suits(call.context, span)) &&
           is_intact(parked, sp, 0);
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
    for (struct parked_call call = newest_call(parked); call.edge && call.frame < NEAR_STACK_FRAMES;
         call = outer_call(parked, call)) {
        const struct call_site *site = &call.edge->site;
        if (site->tail && call.frame + 1 < parked->count)
            continue;
        *shift = (int64_t)(sp - sizeof pc - call.slot);
        if (may_be_left && site->return_address == pc && is_intact(parked, sp, *shift))
            return true;
        may_be_left = site->depth == DEPTH_UNKNOWN;
    }
    return false;
}

struct parked_stack *parking_take_just_moved(guest_addr pc, guest_addr sp, int64_t *shift)
{
    struct parked_stack *parked = newest;
    if (!parked || !has_moved(parked, pc, sp, shift))
        return NULL;
    parking_remove(parked);
    return parked;
}

struct parked_stack *parking_take_moved(guest_addr pc, guest_addr sp, int64_t *shift)
{
    struct parked_stack *parked = newest;
    for (int age = 0; parked && age < MOVED_STACKS; age++, parked = parked->older) {
        if (has_moved(parked, pc, sp, shift)) {
            parking_remove(parked);
            keep_shape(parked_stack_copy(parked));
            return parked;
        }
    }
    for (const struct shape *shape = shapes; spaces && shape < shapes + SHAPES; shape++)
        if (shape->stack && has_moved(shape->stack, pc, sp, shift))
            return parked_stack_copy(shape->stack);
    return NULL;
}
