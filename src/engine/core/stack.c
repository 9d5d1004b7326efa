/* stack.c - the engine's own calls and returns, for signals, unwinding and switches of stacks.
 *
 * An open activation is three things: a frame on the shadow stack unless it is inlined, a mark in
 * `active`, and a reading of the clock that its edge's sum is still owed. Opening and closing keep
 * those in step. Parking closes activations and remembers them, so the time that a coroutine is
 * away counts for none of its calls. */
#include "engine/core/stack.h"

#include "engine/core/events.h"
#include "engine/core/hooks.h"

static struct shadow_frame *bottom_of(const struct thread *thread)
{
    return (struct shadow_frame *)thread->shared->bottom;
}

static void set_mark(struct thread *thread, const struct edge *edge, bool open)
{
    uint8_t *active = &thread->active[function_at(edge->function)->mark];
    if (edge->marks && edge->is.level != LEVEL_DEEP)
        *active = open ? GREATER(*active, edge->is.level + 1) : LESSER(*active, edge->is.level);
}

static void suspend_inlined(struct thread *thread, uint32_t context)
{
    for (const struct edge *edge; (edge = inlined_edge(context)); context = edge->is.caller) {
        set_mark(thread, edge, false);
        events_put_edge(thread, EVENT_SUSPEND, edge);
    }
}

static void resume_inlined(struct thread *thread, uint32_t context)
{
    for (unsigned outward = context_at(context)->nesting; outward-- > 0;) {
        const struct edge *edge = inlined_edge(context);
        for (unsigned i = 0; i < outward; i++)
            edge = inlined_edge(edge->is.caller);
        set_mark(thread, edge, true);
        events_put_edge(thread, EVENT_RESUME, edge);
    }
}

/* A landing that sends the return to the engine, for a frame that no code in the cache made. */
static uint64_t detached_landing(uint32_t edge_id)
{
    struct edge *edge = edge_at(edge_id);
    if (edge->detached_generation != state.generation) {
        struct emitter *out = &state.areas[AREA_STUBS].out;
        edge->detached_generation = state.generation;
        edge->detached_landing = jit_offset(out->at);
        landing_add(out->at, edge_id, 0);
        emit_branch(out, ALWAYS, state.return_miss);
    }
    return (uint64_t)cache_at(edge->detached_landing);
}

static void open_frame(struct thread *thread, struct shadow_frame frame, struct landing landing)
{
    if (stack_top(thread) == thread->shadow_limit)
        stack_make_room(thread);
    if (landing.node)
        counter_add(thread, counter_after(landing.node), -1);
    if (calls_are_measured(edge_at(landing.edge)->is.region))
        thread->sums[landing.edge] -= thread->clock;
    set_mark(thread, edge_at(landing.edge), true);
    stack_top(thread)[-1] = frame;
    thread->shared->top -= sizeof frame;
    if (jit.settings.stream_hooks)
        *frame_reported(thread, stack_top(thread)) = false;
}

static struct closing closing_of(const struct shadow_frame *frame)
{
    const struct landing landing = landing_find(frame->landing);
    return (struct closing){landing.edge, counter_after(landing.node)};
}

static void account_close(struct thread *thread, struct closing closing)
{
    const struct edge *edge = edge_at(closing.edge);
    if (!edge->is.inlined && calls_are_measured(edge->is.region))
        thread->sums[closing.edge] += thread->clock;
    set_mark(thread, edge, false);
    if (closing.counter)
        counter_add(thread, closing.counter, 1);
}

/* To Callgrind, a handler's cost, with the restorer that it returns to, is no part of the calls
 * that it has interrupted. Those below an outer handler lose it with that one's. */
static void take_out_handler(struct thread *thread)
{
    const uint64_t cost =
        thread->clock + os_restorer_length(thread->point.pc) -
        thread->handler_clocks[--thread->handlers % COUNT_OF(thread->handler_clocks)];
    for (const struct shadow_frame *frame = stack_top(thread); frame < bottom_of(thread); frame++) {
        const uint32_t edge = landing_find(frame->landing).edge;
        thread->sums[edge] -= cost;
        if (edge_at(edge)->is.role == EDGE_SIGNAL)
            break;
    }
}

/* The outermost call may have been made from a stack that has been parked since. */
static uint32_t context_below(const struct thread *thread, const struct edge *closed)
{
    return stack_height(thread) ? closed->is.caller : thread->bottom_context;
}

struct closing stack_next_closing(const struct thread *thread)
{
    const uint32_t inlined = context_at(thread->point.context)->edge;
    return inlined ? (struct closing){inlined, 0} : closing_of(stack_top(thread));
}

static const struct edge *close_as(struct thread *thread, struct closing closing,
                                   enum event_kind kind)
{
    const struct edge *edge = edge_at(closing.edge);
    thread->shared->top += edge->is.inlined ? 0 : sizeof(struct shadow_frame);
    account_close(thread, closing);
    events_put_edge(thread, kind, edge);
    thread->point.context = context_below(thread, edge);
    return edge;
}

const struct edge *stack_close_known(struct thread *thread, struct closing closing)
{
    const struct edge *edge = close_as(thread, closing, EVENT_RETURN);
    if (edge->is.role == EDGE_SIGNAL && jit.rules.handlers_apart && thread->handlers)
        take_out_handler(thread);
    return edge;
}

const struct edge *stack_close(struct thread *thread)
{
    return stack_close_known(thread, stack_next_closing(thread));
}

/* The node that counts activations which nothing called. */
static uint32_t entry_node(uint32_t edge_id)
{
    struct edge *edge = edge_at(edge_id);
    if (edge->entry_generation != state.generation) {
        const struct node call = {.point = {.pc = edge->is.target, .context = edge->is.caller},
                                  .edge = edge_id};
        edge->entry_generation = state.generation;
        edge->entry_node = cache_add_node(call, (struct log_node){.edge = edge_id});
    }
    return edge->entry_node;
}

void stack_init(struct thread *thread, uint32_t region)
{
    thread->shared->top = thread->shared->bottom;
    *stack_top(thread) = (struct shadow_frame){(uint64_t)state.return_miss, UINT64_MAX};
    thread->point.context = thread->bottom_context = context_without_function(region);
    thread->point.depth = thread->point.frame = DEPTH_UNKNOWN;
}

static void open_activation(struct thread *thread, const struct call_site *site,
                            struct callee callee, guest_addr slot)
{
    if (callee_marks(&callee))
        callee.level = thread->active[function_at(callee.function)->mark];
    const uint32_t id = edge_for(site, &callee);
    const struct edge *edge = edge_at(id);
    if (edge->framed)
        open_frame(thread, (struct shadow_frame){detached_landing(id), slot},
                   (struct landing){.edge = id});
    else
        set_mark(thread, edge, true);
    while (!edge->framed && !edge->is.inlined && inlined_edge(thread->point.context))
        stack_close(thread);
    events_put_edge(thread, EVENT_CALL, edge);
    thread->point.context = edge->callee;
    counter_add(thread, counter_shared(entry_node(id), WHOLE_NODE, 0), 1);
    hooks_report(thread, edge, false);
}

void stack_enter(struct thread *thread, enum edge_role role, guest_addr slot)
{
    struct point *point = &thread->point;
    const struct call_site site = {
        .caller = point->context, .depth = point->depth, .frame = point->frame};
    struct callee callee = callee_at(point->context, point->pc, BY_CALL);
    const bool at_start = function_at(callee.function)->address == point->pc;
    callee.role = role;
    callee.inlined = false;
    open_activation(thread, &site, callee, slot);
    if (role == EDGE_SIGNAL)
        thread->handler_clocks[thread->handlers++ % COUNT_OF(thread->handler_clocks)] =
            thread->clock;
    point->depth = at_start && slot == stack_pointer(thread) ? 0 : DEPTH_BELOW;
    point->frame = DEPTH_UNKNOWN;
}

void stack_enter_thread(struct thread *thread)
{
    enum { ARGUMENTS = 256 }; /* That its first instructions may pop. */
    stack_enter(thread, EDGE_ROOT, stack_pointer(thread) + ARGUMENTS);
}

void stack_enter_by_jump(struct thread *thread, enum call_kind kind, guest_addr site)
{
    struct point *point = &thread->point;
    const struct code_span span = mappings_span(site);
    const struct callee callee = callee_at(point->context, point->pc, kind);
    open_activation(thread,
                    &(struct call_site){site, 0, point->context, span.module,
                                        point->depth ? DEPTH_BELOW : 0, DEPTH_UNKNOWN, true,
                                        context_is_inner(point->context, span.start)},
                    callee, stack_newest(thread).slot);
    if (callee.role == EDGE_STUB)
        point->depth = 0;
}

void stack_close_all(struct thread *thread)
{
    thread->silent = true;
    while (stack_height(thread))
        stack_close(thread);
    thread->silent = false;
}

static struct activation activation_of(uint32_t context, const struct shadow_frame *frame)
{
    const uint32_t framed = landing_find(frame->landing).edge, inlined = context_at(context)->edge;
    if (!framed)
        return (struct activation){.slot = frame->slot, .frame = frame};
    return (struct activation){edge_at(inlined ? inlined : framed), context,
                               frame->slot - context_at(context)->offset, frame};
}

struct activation stack_newest(const struct thread *thread)
{
    return activation_of(thread->point.context, stack_top(thread));
}

struct activation stack_outer(struct activation inner)
{
    return activation_of(inner.edge->is.caller, inner.frame + !inner.edge->is.inlined);
}

bool return_address_is_at(const struct edge *edge, guest_addr slot)
{
    const struct call_site *site = &edge->site;
    guest_addr found;
    return site->tail || !site->address || (edge->is.inlined && !depth_is_known(site->depth)) ||
           (guest_read(&found, slot, sizeof found) && found == site->return_address);
}

void stack_make_room(struct thread *thread)
{
    struct shadow_frame *kept = bottom_of(thread);
    for (struct shadow_frame *frame = kept; frame-- > stack_top(thread);) {
        const struct closing closing = closing_of(frame);
        const struct edge *edge = edge_at(closing.edge);
        if (edge->marks && edge->is.level != LEVEL_DEEP)
            *--kept = *frame;
        else
            account_close(thread, closing);
    }
    thread->shared->top = (uint64_t)kept;
    if (jit.settings.stream_hooks)
        pages_clear(thread->reported, jit.limits.shared.shadow_size);
    if (kept == thread->shadow_limit)
        fail("the call stack is too deep");
    warn("the call stack is too deep to follow, so some inclusive costs are too low");
}

static size_t parked_size(size_t frames)
{
    return sizeof(struct parked_stack) + frames * sizeof(struct parked_frame);
}

struct parked_stack *stack_copy(const struct shadow_frame *frames, size_t count, uint32_t context)
{
    struct parked_stack *parked = pool_take(parked_size(count));
    *parked = (struct parked_stack){
        .point = {.context = context}, .generation = state.generation, .count = count};
    for (size_t i = 0; i < count; i++) {
        const struct shadow_frame frame = frames[i];
        const struct landing landing = landing_find(frame.landing);
        parked->frames[i] = (struct parked_frame){frame, landing.edge, landing.node};
    }
    return parked;
}

struct parked_stack *stack_park(struct thread *thread, size_t frames)
{
    struct parked_stack *parked = stack_copy(stack_top(thread), frames, thread->point.context);
    parked->point = thread->point;
    while (frames-- > 0) {
        suspend_inlined(thread, thread->point.context);
        close_as(thread, closing_of(stack_top(thread)), EVENT_SUSPEND);
    }
    return parked;
}

void stack_unpark(struct thread *thread, const struct parked_stack *parked, int64_t shift)
{
    const guest_addr pc = thread->point.pc;
    const struct parked_frame *end = parked->frames + parked->count;
    const uint32_t outside =
        parked->count ? edge_at(end[-1].edge)->is.caller : parked->point.context;
    stack_init(thread, context_at(outside)->region);
    for (const struct parked_frame *at = end; at-- > parked->frames;) {
        struct parked_frame saved = *at;
        if (parked->generation != state.generation || at + 1 == end) {
            saved.frame.landing = detached_landing(saved.edge);
            saved.node = 0;
        }
        saved.frame.slot += shift;
        open_frame(thread, saved.frame, (struct landing){.edge = saved.edge, .node = saved.node});
        events_put_edge(thread, EVENT_RESUME, edge_at(saved.edge));
        resume_inlined(thread, at > parked->frames ? edge_at(at[-1].edge)->is.caller
                                                   : parked->point.context);
    }
    thread->point = parked->point;
    thread->point.pc = pc;
}

struct parked_stack *parked_stack_copy(const struct parked_stack *parked)
{
    const size_t size = parked_size(parked->count);
    return memcpy(pool_take(size), parked, size);
}

void parked_stack_free(struct parked_stack *parked)
{
    pool_give(parked, parked_size(parked->count));
}
