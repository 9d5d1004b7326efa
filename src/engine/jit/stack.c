/* stack.c - opens and closes activations as translated code would. */
#include "engine/jit/stack.h"

#include "engine/jit/events.h"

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
    if (edge->detached_generation != jit.generation) {
        struct emitter *out = &cache.areas[AREA_STUBS].out;
        edge->detached_generation = jit.generation;
        edge->detached_landing = jit_offset(out->at);
        landing_add(out->at, edge_id, 0);
        emit_branch(out, ALWAYS, cache.return_miss[false]);
    }
    return (uint64_t)cache_at(edge->detached_landing);
}

static void open_frame(struct thread *thread, struct shadow_frame frame, struct landing landing)
{
    if (stack_top(thread) == thread->shadow_limit)
        stack_make_room(thread);
    if (landing.node)
        counter_add(thread, counter_shared(landing.node, WHOLE_NODE, 0), -1);
    if (calls_are_measured(edge_at(landing.edge)->is.region))
        thread->sums[landing.edge] -= thread->clock;
    set_mark(thread, edge_at(landing.edge), true);
    stack_top(thread)[-1] = frame;
    thread->shared->top -= sizeof frame;
}

static void account_close(struct thread *thread, struct landing landing)
{
    if (calls_are_measured(edge_at(landing.edge)->is.region))
        thread->sums[landing.edge] += thread->clock;
    set_mark(thread, edge_at(landing.edge), false);
    if (landing.node)
        counter_add(thread, counter_shared(landing.node, WHOLE_NODE, 0), 1);
}

static struct landing close_frame(struct thread *thread)
{
    const struct landing landing = landing_find(stack_top(thread)->landing);
    thread->shared->top += sizeof(struct shadow_frame);
    account_close(thread, landing);
    return landing;
}

/* To Callgrind, a handler's cost is no part of the calls that it has interrupted. Those below an
 * outer handler lose it with that one's. */
static void take_out_handler(struct thread *thread)
{
    const uint64_t cost =
        thread->clock -
        thread->handler_clocks[--thread->handlers % COUNT_OF(thread->handler_clocks)];
    for (const struct shadow_frame *frame = stack_top(thread); frame < bottom_of(thread); frame++) {
        const uint32_t edge = landing_find(frame->landing).edge;
        thread->sums[edge] -= cost;
        if (edge_at(edge)->is.role == EDGE_SIGNAL)
            break;
    }
}

/* Closes the newest activation, which must exist, and returns its edge. */
static const struct edge *close_activation(struct thread *thread)
{
    const struct edge *edge = inlined_edge(thread->place.context);
    if (edge)
        set_mark(thread, edge, false);
    else
        edge = edge_at(close_frame(thread).edge);
    events_put_edge(thread, EVENT_RETURN, edge);
    if (edge->is.role == EDGE_SIGNAL && jit.settings.like_valgrind && thread->handlers)
        take_out_handler(thread);
    thread->place.context = edge->is.caller;
    thread->place.frame = edge->site.frame;
    return edge;
}

/* The node that counts activations which nothing called. */
static uint32_t entry_node(uint32_t edge_id)
{
    struct edge *edge = edge_at(edge_id);
    if (edge->entry_generation != jit.generation) {
        const struct node call = {.place = {.pc = edge->is.target, .context = edge->is.caller},
                                  .edge = edge_id};
        edge->entry_generation = jit.generation;
        edge->entry_node = cache_add_node(call, (struct log_node){.edge = edge_id});
    }
    return edge->entry_node;
}

void stack_init(struct thread *thread, uint32_t region)
{
    thread->shared->top = thread->shared->bottom;
    *stack_top(thread) = (struct shadow_frame){(uint64_t)cache.return_miss[false], NO_SLOT};
    thread->place.context = thread->bottom_context = context_without_function(region);
    thread->place.depth = thread->place.frame = DEPTH_UNKNOWN;
}

void stack_enter(struct thread *thread, enum edge_role role, guest_addr slot)
{
    struct place *place = &thread->place;
    const struct call_site site = {
        .caller = place->context, .depth = place->depth, .frame = place->frame};
    struct callee callee = callee_at(place->context, place->pc);
    const bool at_start = callee.role == EDGE_FUNCTION && slot == thread->regs[RSP];
    callee.role = role;
    callee.inlined = false;
    callee.level = callee_marks(&callee) ? thread->active[function_at(callee.function)->mark]
                                         : LEVEL_OUTERMOST;
    const uint32_t edge = edge_for(&site, &callee);
    open_frame(thread, (struct shadow_frame){detached_landing(edge), slot},
               (struct landing){.edge = edge});
    events_put_edge(thread, EVENT_CALL, edge_at(edge));
    if (role == EDGE_SIGNAL)
        thread->handler_clocks[thread->handlers++ % COUNT_OF(thread->handler_clocks)] =
            thread->clock;
    place->context = edge_at(edge)->callee;
    counter_add(thread, counter_shared(entry_node(edge), WHOLE_NODE, 0), 1);
    place->depth = at_start ? 0 : DEPTH_UNKNOWN;
    place->frame = DEPTH_UNKNOWN;
}

void stack_close_all(struct thread *thread)
{
    thread->silent = true;
    while (inlined_edge(thread->place.context) || stack_top(thread) != bottom_of(thread))
        close_activation(thread);
    thread->silent = false;
}

/* A walk from the newest activation outwards, which changes nothing. */
struct walk {
    uint32_t context;
    const struct shadow_frame *frame;
    guest_addr slot; /* Of the activation that `context` is. */
};

static struct walk walk_start(const struct thread *thread, guest_addr rsp)
{
    const int depth = thread->place.depth == DEPTH_UNKNOWN ? 0 : thread->place.depth;
    const struct shadow_frame *top = stack_top(thread);
    const bool on_guest_stack = context_inlined_call(thread->place.context);
    return (struct walk){thread->place.context, top, on_guest_stack ? rsp + depth : top->slot};
}

static const struct edge *walk_edge(const struct walk *walk)
{
    const uint32_t inlined = context_at(walk->context)->edge;
    return edge_at(inlined ? inlined : landing_find(walk->frame->landing).edge);
}

static void walk_outwards(struct walk *walk)
{
    const struct edge *edge = walk_edge(walk);
    const int depth = edge->site.depth == DEPTH_UNKNOWN ? 0 : edge->site.depth;
    walk->frame += !edge->is.inlined;
    walk->context = edge->is.caller;
    if (!context_inlined_call(walk->context))
        walk->slot = walk->frame->slot;
    else if (edge->is.role == EDGE_SIGNAL)
        walk->slot = os_interrupted_rsp(walk->slot) + depth;
    else if (!edge->is.tail)
        walk->slot += 8 + depth;
}

/* The alternate stack may lie above or below the other; leaving it ends all that ran on it. */
static bool is_abandoned(const struct thread *thread, const struct walk *walk, guest_addr rsp)
{
    return walk->slot != NO_SLOT &&
           (on_signal_stack(thread, walk->slot) == on_signal_stack(thread, rsp)
                ? rsp > walk->slot
                : on_signal_stack(thread, walk->slot));
}

uint64_t stack_unwind_overshoot(const struct thread *thread, guest_addr before, guest_addr after)
{
    uint64_t overshoot = 0;
    for (struct walk walk = walk_start(thread, before); is_abandoned(thread, &walk, after);
         walk_outwards(&walk))
        overshoot = walk_edge(&walk)->is.role == EDGE_SIGNAL ? 0 : after - walk.slot;
    return overshoot;
}

void stack_unwind(struct thread *thread, guest_addr before, guest_addr after)
{
    struct walk walk = walk_start(thread, before);
    while (is_abandoned(thread, &walk, after)) {
        walk_outwards(&walk);
        close_activation(thread);
    }
    const uint64_t depth = walk.slot - after;
    thread->place.depth = depth <= INT16_MAX ? (int16_t)depth : DEPTH_UNKNOWN;
}

bool stack_return_to(struct thread *thread, guest_addr target)
{
    struct walk walk = walk_start(thread, thread->regs[RSP]);
    for (unsigned closed = 1; inlined_edge(walk.context) || walk.frame != bottom_of(thread);
         closed++, walk_outwards(&walk)) {
        const struct edge *edge = walk_edge(&walk);
        if (edge->is.tail)
            continue;
        if (edge->is.role == EDGE_SIGNAL ? walk.slot != thread->regs[RSP]
                                         : edge->site.return_address != target)
            return false;
        while (closed-- > 0)
            close_activation(thread);
        thread->place.depth = edge->site.depth;
        return true;
    }
    return false;
}

void stack_drop_overwritten(struct thread *thread)
{
    struct walk walk = walk_start(thread, thread->regs[RSP]);
    for (unsigned closed = 1; !inlined_edge(walk.context) && walk.frame != bottom_of(thread);
         closed++) {
        const struct edge *edge = walk_edge(&walk);
        const guest_addr slot = walk.slot;
        guest_addr found;
        walk_outwards(&walk);
        if (edge->is.tail)
            continue;
        if (!edge->is.site || slot != thread->regs[RSP] ||
            !guest_read(&found, slot, sizeof found) || found == edge->site.return_address)
            return;
        for (; closed > 0; closed--)
            close_activation(thread);
        thread->place.depth = DEPTH_UNKNOWN;
    }
}

void stack_make_room(struct thread *thread)
{
    struct shadow_frame *kept = bottom_of(thread);
    for (struct shadow_frame *frame = kept; frame-- > stack_top(thread);) {
        const struct landing landing = landing_find(frame->landing);
        const struct edge *edge = edge_at(landing.edge);
        if (edge->marks && edge->is.level != LEVEL_DEEP)
            *--kept = *frame;
        else
            account_close(thread, landing);
    }
    thread->shared->top = (uint64_t)kept;
    if (kept == thread->shadow_limit)
        fail("the call stack is too deep");
    warn("the call stack is too deep to follow, so some inclusive costs are too low");
}

struct parked_stack *stack_park(struct thread *thread, guest_addr rsp)
{
    const size_t count = bottom_of(thread) - stack_top(thread);
    struct parked_stack *parked = pool_take(sizeof *parked + count * sizeof *parked->frames);
    *parked = (struct parked_stack){thread->place, rsp, thread->stack_base, jit.generation, count};
    suspend_inlined(thread, thread->place.context);
    for (size_t i = 0; i < count; i++) {
        const struct shadow_frame frame = *stack_top(thread);
        const struct landing landing = close_frame(thread);
        parked->frames[i] = (struct parked_frame){frame, landing.edge, landing.node};
        events_put_edge(thread, EVENT_SUSPEND, edge_at(landing.edge));
        suspend_inlined(thread, edge_at(landing.edge)->is.caller);
    }
    stack_init(thread, context_at(thread->place.context)->region);
    return parked;
}

void stack_unpark(struct thread *thread, const struct parked_stack *parked, int64_t shift)
{
    const guest_addr pc = thread->place.pc;
    stack_init(thread, context_at(parked->place.context)->region);
    for (size_t i = parked->count; i-- > 0;) {
        struct parked_frame saved = parked->frames[i];
        if (parked->generation != jit.generation) {
            saved.frame.landing = detached_landing(saved.edge);
            saved.node = 0;
        }
        if (saved.frame.slot != NO_SLOT)
            saved.frame.slot += shift;
        resume_inlined(thread, edge_at(saved.edge)->is.caller);
        open_frame(thread, saved.frame, (struct landing){.edge = saved.edge, .node = saved.node});
        events_put_edge(thread, EVENT_RESUME, edge_at(saved.edge));
    }
    resume_inlined(thread, parked->place.context);
    thread->place = parked->place;
    thread->place.pc = pc;
    thread->stack_base = parked->base + shift;
}

void parked_stack_free(struct parked_stack *parked)
{
    pool_give(parked, sizeof *parked + parked->count * sizeof *parked->frames);
}
