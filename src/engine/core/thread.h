/* thread.h - one guest thread, as translated code and the translator see it.
 *
 * In the cache a thread's clock, which counts its instructions, lives in a register, and part of
 * its recent path is not counted yet. A *synced* thread is in the engine with everything counted,
 * its clock in memory, all the guest's registers in `cpu`, and `point` saying where it is. */
#pragma once

#include "engine/rt/guest.h"
#include "engine/x86/arch.h"
#include "wire/message.h"
#include "wire/shared.h"

enum {
    DEPTH_UNKNOWN = INT16_MIN, /* The stack pointer has been loaded, perhaps with another stack. */
    DEPTH_BELOW,               /* It is on the same stack, by an amount that varies. */
};

static inline bool depth_is_known(int depth)
{
    return depth > DEPTH_BELOW;
}

/* After the stack pointer has risen by `delta`. */
static inline int16_t depth_after(int depth, int64_t delta)
{
    const int64_t result = depth - delta;
    return (int16_t)(!depth_is_known(depth) ? depth
                     : result > INT16_MAX   ? DEPTH_BELOW
                     : result > DEPTH_BELOW ? result
                                            : DEPTH_UNKNOWN);
}

/* A point in the guest, with what translated code knows there. */
struct point {
    guest_addr pc;
    uint32_t context : 31;
    uint32_t
        clock_displaced : 1; /* The guest has the clock's register, and the clock is in memory. */
    /* How far the stack and frame pointers are below the slot where the call put the activation's
     * return address. They decide which transfers must look at the stack pointer. */
    int16_t depth, frame;
};

static inline bool points_are_equal(struct point a, struct point b)
{
    return a.pc == b.pc && a.context == b.context && a.depth == b.depth && a.frame == b.frame;
}

/* All that it takes to close an activation. */
struct closing {
    uint32_t edge, counter; /* The second is for its caller's path, or 0. */
};

/* OCaml's exceptions and Lua's yields close fewer activations than this. */
enum { LONGEST_UNWINDING = 14, UNWINDINGS = 8, ENTRANCES = 32 };

/* What a transfer has done, for the next that finds the same frames; see unwindings.c. */
struct unwinding {
    struct point from, to;
    uint32_t generation, code_version;
    uint8_t transfer, frame_count, closing_count;
    struct shadow_frame frames[LONGEST_UNWINDING + 1]; /* With slots from the stack pointer. */
    struct closing closings[LONGEST_UNWINDING];
};

/* How the thread has entered the cache at a point. */
struct entrance {
    struct point point;
    uint32_t generation, epoch, block, counter; /* A new epoch of heat may have a better block. */
};

enum attention {
    ATTEND_SIGNAL = 1,
    ATTEND_STOP = 2,
    ATTEND_RESET = 4,
    ATTEND_YIELD = 8,
    ATTEND_RECORDER = 16,
    ATTEND_TRAP = 32,   /* It alone lets a system call go ahead. */
    ATTEND_STREAM = 64, /* A probe or a hook needs room for its events. */
    ATTEND_HOOK = 128,
};

enum { MOST_WAITING_HOOKS = 8 }; /* One return ends several if they have made tail calls. */

struct thread {
    /* Translated code uses these. */
    _Alignas(64) struct arch_state cpu;
    uint64_t clock;       /* While its register has another use. */
    uint64_t access_time; /* In the simulated caches, as the running block began. */
    struct first_level *first_levels;
    int32_t loop_budget; /* Joins in unoptimised code until hot code is looked for. */
    int32_t call_budget; /* The same for calls that may be worth inlining. */
    int32_t turn; /* Loop turns and calls until another thread may run, in a repeatable run. */
    uint64_t sp_before;   /* It was last loaded. */
    uint64_t last_return; /* For the second value of EVENT_RETURN. */
    uint32_t exit_link;
    uint32_t interrupted; /* The cache offset at which a signal or a step stopped the thread. */

    /* The trampolines use these. */
    _Atomic uint32_t attention;
    cache_addr resume;
    void *engine_stack;
    struct thread *self;

    int64_t calls_spent, budgets_given;
    bool synced;
    bool silent;  /* Its calls are closed and opened again without events. */
    bool faulted; /* The instruction at `interrupted` could not complete. */
    struct point point;
    struct { /* Code that goes on from a point without a lookup. */
        guest_addr pc;
        uint32_t context, generation;
        cache_addr code;
    } shortcut;
    cache_addr step_buffer, step_origin; /* The second is set while the buffer runs. */

    uint32_t bottom_context; /* That of the sentinel frame. */
    guest_addr signal_stack_low, signal_stack_high;

    uint64_t handler_clocks[8]; /* When the newest of the open signal handlers began. */
    uint32_t handlers;
    uint32_t waiting_hooks[MOST_WAITING_HOOKS], hooks_waiting;
    guest_addr hook_output;
    uint8_t *reported; /* Laid out as the shadow stack is; see hooks.c. */
    uint8_t *active;   /* Per function: 0, 1, or 2 for more activations. */
    struct shared_thread *shared;
    uint64_t *sums, *counters;
    uint8_t *stream;
    struct shadow_frame *shadow_limit;

    /* These spare it the lock and the searches. */
    struct {
        uint64_t landing;
        uint32_t edge, generation;
    } missed; /* By its last return that went elsewhere. */
    struct entrance entrances[ENTRANCES];
    struct unwinding unwindings[UNWINDINGS];
};

static inline bool on_signal_stack(const struct thread *thread, guest_addr address)
{
    return address >= thread->signal_stack_low && address < thread->signal_stack_high;
}

static inline guest_addr stack_pointer(const struct thread *thread)
{
    return arch_stack_pointer(&thread->cpu);
}
