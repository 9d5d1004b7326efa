/* switches.c - an activation ends when control leaves it with the stack pointer above its slot.
 * Moving the stack pointer alone ends nothing, so code may take its return address off the stack,
 * move it, and put it back.
 *
 * A call that is made after a load of the stack pointer may lie on another stack than its caller,
 * as Go's runtime does on its system stack. So the shadow stack consists of *segments*, one for
 * each guest stack. A transfer that leaves a segment for another stack parks it, and a coroutine's
 * work belongs to its own functions.
 *
 * The cases, and the programs that need them:
 *
 *     a return address that has moved up a few words  SBCL, OCaml              survives()
 *     a jump up the same stack                        longjmp, C++ exceptions  unwind()
 *     a jump or return to a parked stack              swapcontext, Go          switch_to()
 *     the same, after it was copied elsewhere         Go                       parking.c
 *     a return after the caller's stack was moved     Go's systemstack         finish_call()
 *     a stack that another thread still holds         Go's scheduler           park_copy()
 *     one that another has run since this one left    Go's scheduler           is_current() */
#include "engine/core/switches.h"

#include "engine/core/cache.h"
#include "engine/core/hooks.h"
#include "engine/core/parking.h"
#include "engine/core/unwindings.h"

enum {
    /* Unwinding lands near the call that it abandons; further up is a stack inside a frame. */
    LARGEST_OVERSHOOT = 2048,
    LARGEST_FRAME = 1 << 20,
    MOVED_RETURN_WORDS = 4,
    CHECKED_RETURNS = 32, /* Of a stack that the thread comes back to. */
};

struct passage {
    struct thread *thread;
    enum transfer transfer;
    guest_addr sp;
    struct code_span span;     /* Of the target. */
    const struct edge *closed; /* The last that it has closed. */
    bool resumed;
    bool repeatable; /* It has only closed activations, and those are in `memo`. */
    struct unwinding *memo;
};

/* Whether `inner` is the first activation of a segment. */
static bool begins_segment(const struct thread *thread, struct activation inner,
                           struct activation outer)
{
    const struct edge *edge = inner.edge;
    if (!outer.edge)
        return true;
    if (edge->is.role == EDGE_SIGNAL || edge->is.role == EDGE_RESTORER)
        return on_signal_stack(thread, inner.slot) != on_signal_stack(thread, outer.slot);
    if (edge->is.inlined || edge->site.depth != DEPTH_UNKNOWN)
        return false;
    const struct code_span caller = mappings_span(edge->is.site);
    return outer.slot - inner.slot > (guest_addr)switches_reach(&caller);
}

static bool just_above(const struct passage *passage, guest_addr slot)
{
    return passage->sp - slot - 1 < LARGEST_ARGUMENTS + sizeof slot;
}

static bool suits(const struct passage *passage, struct activation activation)
{
    return activation.edge && context_suits(activation.context, &passage->span);
}

/* The activation whose return address `inner` shares. `*count` includes both. */
static struct activation call_of(struct activation inner, unsigned *count)
{
    for (*count = 1; inner.edge && inner.edge->is.tail; ++*count)
        inner = stack_outer(inner);
    return inner;
}

/* Whether the stack pointer is below an activation's return address, which may have moved up a
 * little. */
static bool survives(const struct passage *passage, struct activation activation)
{
    if (!just_above(passage, activation.slot))
        return passage->sp <= activation.slot;
    const struct activation call = call_of(activation, &(unsigned){0});
    if (!call.edge || !call.edge->is.site ||
        call.edge->site.return_address == passage->thread->point.pc)
        return false;
    const guest_addr callers_slot = stack_outer(call).slot;
    guest_addr at = passage->sp, word;
    for (int i = 0; i < MOVED_RETURN_WORDS && at < callers_slot; i++, at += sizeof word)
        if (guest_read(&word, at, sizeof word) && word == call.edge->site.return_address)
            return true;
    return false;
}

/* Whether the guest's stack still has the return addresses of `inner` and its nearest callers. */
static bool is_current(struct activation inner)
{
    for (int i = 0; i < CHECKED_RETURNS && inner.edge; i++, inner = stack_outer(inner))
        if (!return_address_is_at(inner.edge, inner.slot))
            return false;
    return true;
}

struct abandoned {
    unsigned count; /* Of the activations that the stack pointer has left behind; 0 if it is on no
                       open stack. */
    bool suits, near;
    bool stale; /* It leads back to an earlier segment, which does not look as it was left. */
};

static struct abandoned find_abandoned(const struct passage *passage)
{
    const guest_addr sp = passage->sp;
    struct activation inner = stack_newest(passage->thread), outer;
    bool crossed = false;
    for (unsigned count = 1; inner.edge; count++, inner = outer) {
        outer = stack_outer(inner);
        const bool fits = suits(passage, outer);
        const bool begins = begins_segment(passage->thread, inner, outer);
        const bool stays_on_segment = begins && just_above(passage, inner.slot);
        crossed |= begins && !stays_on_segment;
        if (begins ? stays_on_segment || (fits && outer.slot - sp <= LARGEST_FRAME)
                   : inner.slot < sp && !inner.edge->is.tail && survives(passage, outer))
            return (struct abandoned){count, fits, sp - inner.slot <= LARGEST_OVERSHOOT,
                                      crossed && !(fits && is_current(outer))};
    }
    return (struct abandoned){0};
}

/* The outermost of the newest segment's activations. `*count` is how many it has, unless that is
 * more than it says already; the result then has no edge. */
static struct activation segment_start(const struct thread *thread, unsigned *count)
{
    struct activation inner = stack_newest(thread), outer;
    for (unsigned seen = 1; seen <= *count; seen++, inner = outer) {
        if (begins_segment(thread, inner, outer = stack_outer(inner))) {
            *count = seen;
            return inner;
        }
    }
    return (struct activation){0};
}

static void park_segment(struct thread *thread, struct activation start)
{
    const guest_addr slot = stack_newest(thread).slot;
    struct parked_stack *parked = stack_park(thread, start.frame + 1 - stack_top(thread));
    parked->sp = slot - thread->sp_before <= LARGEST_FRAME ? thread->sp_before : slot;
    thread->sp_before = 0;
    parking_add(parked);
}

static void park_all(struct thread *thread)
{
    while (stack_height(thread))
        park_segment(thread, segment_start(thread, &(unsigned){UINT32_MAX}));
}

/* A thread may have left a coroutine by a call on another stack, as Go's scheduler does, and still
 * hold it while a second thread resumes it. So this parks a copy of the segment below such a call.
 * The thread runs on meanwhile; a copy that has become stale is not believed. */
static void park_copy(const struct thread *other)
{
    const struct shadow_frame *bottom = (const struct shadow_frame *)other->shared->bottom;
    for (const struct shadow_frame *call = bottom - 2; call >= stack_top(other); call--) {
        if (call[1].slot - call->slot <= SAME_STACK_IN_FILE)
            continue;
        const struct edge *edge = edge_at(landing_find(call->landing).edge);
        if (edge->site.depth != DEPTH_UNKNOWN || !edge->is.site)
            continue;
        struct parked_stack *parked = stack_copy(call + 1, bottom - call - 1, edge->is.caller);
        parked->sp = parked->frames[0].frame.slot - context_at(edge->is.caller)->offset;
        parking_add(parked);
        return;
    }
}

static void park_copies(const struct thread *thread)
{
    for (const struct thread *other = NULL; (other = os_thread_after(other));)
        if (other != thread)
            park_copy(other);
}

static void close_newest(struct passage *passage, unsigned count)
{
    struct thread *thread = passage->thread;
    while (count-- > 0) {
        const struct activation newest = stack_newest(thread);
        const struct edge *call =
            newest.edge && hook_of(newest.edge) ? call_of(newest, &(unsigned){0}).edge : NULL;
        const struct closing closing = stack_next_closing(thread);
        passage->closed = stack_close_known(thread, closing);
        passage->repeatable &= !call && passage->closed->is.role != EDGE_SIGNAL &&
                               passage->closed->is.role != EDGE_RESTORER &&
                               passage->memo->closing_count < LONGEST_UNWINDING;
        if (passage->repeatable)
            passage->memo->closings[passage->memo->closing_count++] = closing;
        if (call && call->site.return_address == thread->point.pc)
            hooks_report(thread, newest.edge, true);
    }
}

/* Leaving the alternate stack ends all that ran on it. Other stacks may run again. */
static void unwind(struct passage *passage, unsigned count)
{
    for (unsigned part; count > 0; count -= part) {
        part = count;
        const struct activation start = segment_start(passage->thread, &part);
        passage->repeatable &= !start.edge;
        if (start.edge && start.edge->is.role != EDGE_SIGNAL && !just_above(passage, start.slot))
            park_segment(passage->thread, start);
        else
            close_newest(passage, part);
    }
}

/* Leaves the open stacks for `parked`, which may be NULL. A stack that has just been moved to its
 * place comes first, since the program may have moved `parked` away. Those that other threads hold
 * come before older ones, of which a short one would fit almost anywhere. */
static void switch_to(struct passage *passage, struct parked_stack *parked, bool may_have_moved)
{
    struct thread *thread = passage->thread;
    const uint32_t region = context_at(thread->point.context)->region;
    if (parked)
        parking_remove(parked);
    park_all(thread);
    stack_init(thread, region);
    int64_t shift = 0;
    const bool exact = parked && parked->frames[0].frame.slot + sizeof shift == passage->sp;
    struct parked_stack *moved =
        may_have_moved && !exact ? parking_take_just_moved(thread->point.pc, passage->sp, &shift)
                                 : NULL;
    if (may_have_moved && !parked && !moved) {
        park_copies(thread);
        moved = parking_take_moved(thread->point.pc, passage->sp, &shift);
    }
    if (moved) {
        if (parked)
            parking_add(parked);
        parked = moved;
    }
    if (!parked)
        return;
    passage->resumed = true;
    stack_unpark(thread, parked, moved ? shift : 0);
    parked_stack_free(parked);
    while (stack_newest(thread).slot < passage->sp)
        close_newest(passage, 1);
}

/* The stack may have been moved while the call ran on another. */
static void finish_call(struct passage *passage, struct activation call, unsigned count)
{
    struct thread *thread = passage->thread;
    const uint64_t shift = passage->sp - sizeof shift - call.slot;
    close_newest(passage, count);
    const struct activation caller = call_of(stack_newest(thread), &count);
    guest_addr found;
    if (shift + LARGEST_ARGUMENTS <= 2ul * LARGEST_ARGUMENTS || !caller.edge ||
        !guest_read(&found, caller.slot + shift, sizeof found) || !found ||
        found != caller.edge->site.return_address)
        return;
    const struct shadow_frame *last = segment_start(thread, &(unsigned){UINT32_MAX}).frame;
    for (struct shadow_frame *frame = stack_top(thread); frame <= last; frame++)
        frame->slot += shift;
}

/* Closes, parks and resumes activations until the stack pointer is on the stack of the newest, if
 * any is left. */
static void find_stack(struct passage *passage)
{
    struct thread *thread = passage->thread;
    const bool loaded = thread->point.depth == DEPTH_UNKNOWN;
    if (!loaded)
        thread->sp_before = 0;
    const guest_addr sp = passage->sp, pc = thread->point.pc, before = thread->sp_before;
    const guest_addr reach = switches_reach(&passage->span);
    unsigned count;
    const struct activation newest = stack_newest(thread), call = call_of(newest, &count);
    const bool to_start = passage->span.known && passage->span.start == pc;
    struct parked_stack *parked;
    const bool returns =
        passage->transfer == TRANSFER_RETURN && call.edge && call.edge->site.return_address == pc;
    const bool below =
        sp <= newest.slot && (newest.slot - sp <= reach ||
                              (newest.slot - before <= LARGEST_FRAME && sp + reach >= before));
    if (returns && (!loaded || below || just_above(passage, call.slot))) {
        finish_call(passage, call, count);
        return;
    }
    if (below || (sp > newest.slot && survives(passage, newest)))
        return;

    const struct abandoned abandoned = find_abandoned(passage);
    /* A function may move itself to another stack. Code without names suits any activation, so
     * there it is taken for a switch; or else those of Erlang's processes would pile up. */
    const bool stays =
        passage->transfer != TRANSFER_RETURN && passage->span.known && suits(passage, newest);
    if (abandoned.stale && !to_start)
        park_copies(thread);
    if ((!abandoned.suits || abandoned.stale) && !to_start &&
        (parked = parking_find(sp, &passage->span))) {
        switch_to(passage, parked, true);
    } else if (abandoned.suits || (abandoned.count && !stays && (abandoned.near || !loaded))) {
        passage->repeatable = abandoned.suits;
        unwind(passage, abandoned.count);
    } else if (returns) {
        finish_call(passage, call, count);
    } else if (loaded && !stays) {
        switch_to(passage, NULL, !to_start);
    }
}

/* Makes the newest activation one of the target's function. */
static void find_function(struct passage *passage, guest_addr source)
{
    struct thread *thread = passage->thread;
    const struct code_span *span = &passage->span;
    const uint32_t context = thread->point.context;
    const bool to_cold = span->flags & FUNCTION_COLD;
    const bool calls =
        span->flags & FUNCTION_PLT || (span->known && span->start == thread->point.pc && !to_cold);
    if (!stack_height(thread)) {
        stack_enter(thread, EDGE_ROOT, passage->sp);
        return;
    }
    if (!context_excludes(context, span) || (jit.rules.calls_by_target && !(source && calls)))
        return;
    if (!calls && context_rejoins(context, span)) {
        stack_close(thread);
        return;
    }
    /* An exception lands in a cold part as if the call that it ends had jumped there. */
    const guest_addr site = to_cold && passage->closed ? passage->closed->is.site : source;
    const bool from_side = stack_newest(thread).edge->is.role == EDGE_SIDE;
    if (site && (calls || to_cold || passage->transfer == TRANSFER_JUMP))
        stack_enter_by_jump(thread, to_cold && !from_side ? BY_SIDE_JUMP : BY_TAIL_CALL, site);
    else if (passage->closed && passage->closed->is.role == EDGE_SIGNAL &&
             passage->transfer == TRANSFER_RETURN)
        stack_enter(thread, EDGE_RESTORER, passage->sp);
    else
        stack_enter(thread, EDGE_ROOT, passage->sp);
}

static guest_addr function_of(const struct thread *thread)
{
    return function_at(context_at(thread->point.context)->function)->address;
}

void switches_follow(struct thread *thread, enum transfer transfer, guest_addr source)
{
    struct point *point = &thread->point;
    struct passage passage = {thread, transfer, stack_pointer(thread),
                              .span = mappings_span(point->pc),
                              .memo = unwindings_begin(thread, transfer)};
    const size_t height = stack_height(thread);
    const guest_addr function = function_of(thread);
    find_stack(&passage);

    /* A return into a function's start, as a retpoline makes, is a jump if its own function is
     * still active. */
    if (transfer == TRANSFER_RETURN && !jit.rules.calls_by_target)
        source = function;
    if (passage.closed &&
        (passage.closed->is.role != EDGE_LOCAL || function != function_of(thread)))
        source = 0;
    source = passage.resumed ? 0 : source;
    const uint64_t depth = stack_newest(thread).slot - passage.sp;
    const bool returned = passage.closed && passage.closed->site.return_address == point->pc;
    point->depth = depth <= INT16_MAX ? (int16_t)depth : DEPTH_BELOW;
    point->frame = returned ? passage.closed->site.frame : DEPTH_UNKNOWN;
    if (returned && passage.closed->site.depth == DEPTH_BELOW)
        point->depth = DEPTH_BELOW;
    if (passage.repeatable && !context_excludes(point->context, &passage.span))
        unwindings_keep(thread, passage.memo, height - stack_height(thread));
    find_function(&passage, source);
}

void switches_fall_in(struct thread *thread)
{
    const struct code_span span = mappings_span(thread->point.pc);
    if (!jit.rules.calls_by_target && context_excludes(thread->point.context, &span))
        stack_enter_by_jump(thread, BY_TAIL_CALL, function_of(thread));
}
