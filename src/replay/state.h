/* state.h - what the files of a replay share: replay.c for its life, events.c for the inner loop,
 * instructions.c for whatever that leaves out, and calls.c and edges.c for the call stack. */
#pragma once

#include "base/macros.h"
#include "replay/replay.h"
#include "sim/predictor.h"

enum { STEP_SIZES = 8 };

/* Above a zone. With either, the inner loop cannot just go on into the step. */
enum { STEP_NOTED = 1 << 30, STEP_BY_INSTRUCTION = 1 << 29, STEP_ZONE = STEP_BY_INSTRUCTION - 1 };

/* Lanes of a step's `counts`. No step puts more than LANE_STEP into one. */
enum { LANE_IR, LANE_DR, LANE_DW, LANE_BLOCKS, LANE_BITS = 16, LANE_STEP = 64 };

/* All that the inner loop needs of one node, in one line of the host's cache. */
struct step {
    /* The context that `instance` is in, shifted up by 32, with the zone and the flags above. A
     * step whose key is that of the one before, less flags, needs no attention. */
    uint64_t key;
    uint64_t runs; /* Not yet added to the instance. */
    uint64_t address;
    uint64_t counts;
    uint32_t instance, block;
    uint32_t probes; /* Its first: one for each value, then those of its fetches. 0 until needed. */
    uint16_t size;
    uint16_t values; /* In its event, not counting rsp. */
    uint8_t ending, last_length;
    bool has_stack;            /* Its event ends with rsp. */
    bool starts_function : 1;  /* A jump to it is a call. */
    bool unseen : 1;           /* It is passed over as if it had not run. */
    bool sets_count : 1;       /* It leaves a constant in rcx for the next instruction. */
    uint8_t spans[STEP_SIZES]; /* By value, wrapping round: at least the access's size less 1. */
};

/* One access of a step, for when no shortcut covers it. Most such accesses miss only in the first
 * level, and counting those here saves four dependent loads from the book. */
struct probe {
    uint16_t misses; /* Not yet charged. */
    uint16_t offset; /* Of a fetch, from the step's address. */
    uint8_t instruction;
    uint8_t size; /* 0 if it is not simulated. */
    uint8_t kind;
    bool last;
};

#define UNKNOWN_STACK UINT64_MAX

struct frame {
    uint64_t stack;    /* rsp on entry. The call is over once rsp is higher. */
    uint32_t arc;      /* 0 if the callee is skipped. */
    uint32_t context;  /* Of the caller. */
    uint32_t function; /* Whose activations it counts among; or 0. */
    uint32_t callers;  /* The caller's count of `functions`. */
    bool acts_on_exit;
};

/* What a signal handler sets aside and starts afresh. */
struct activity {
    uint64_t totals[COLUMNS]; /* Since they were last settled. */
    struct step last;         /* A copy; `block` is 0 if there is none. */
    uint64_t stack;           /* rsp before the last call, return or indirect jump. */
    uint64_t top_stack;       /* That of the newest frame, or UNKNOWN_STACK. */
    uint32_t context;         /* 0 until the next block chooses one. */
    uint32_t floor;           /* Frames below this one belong to interrupted code. */
    uint32_t function_floor;  /* Likewise. */
    bool collecting;
};

struct replay_thread {
    struct activity now;
    uint32_t part;
    VEC(struct activity) interrupted;
    VEC(struct frame) frames;
    VEC(uint32_t) active;    /* By function: its open activations. */
    VEC(uint32_t) functions; /* On the stack, without direct recursion; kept only for chains. */
    VEC(uint32_t) edge_arcs; /* By edge, under quern's rules; 0 until needed. */
};

/* How a call from one instance to one block went last time. */
struct call_memo {
    uint32_t from, block;
    uint32_t function; /* As in struct frame. */
    uint32_t active;   /* The memo holds while that many activations, up to `limit`, are open. */
    uint32_t limit;
    uint32_t arc, context, rules;
};

enum { CALL_MEMO_BITS = 13 };

struct part_summary {
    uint64_t values[COLUMNS];
};

struct replay {
    struct lexicon *lexicon;
    const struct replay_settings *settings;
    struct replay_host host;
    struct book book;
    struct memory *memory; /* NULL without a cache simulation. */
    struct predictor predictor;
    bool instrumented, follows_calls, keeps_chains;

    struct step *steps; /* By node. */
    size_t step_count;
    VEC(struct probe) probes;
    VEC(uint32_t) counted_blocks; /* By node. */
    struct call_memo memos[1 << CALL_MEMO_BITS];

    VEC(struct replay_thread *) threads;
    struct replay_thread *running;
    VEC(struct part_summary) summaries; /* By part. */
    bool ended_collecting;              /* Of the thread that ended last. */
    uint64_t blocks, blocks_at_dump;
    uint64_t spare_nanoseconds; /* Of system time, too few for a unit. */
};

/* steps.c */

/* The node's step, described if need be, but maybe in no context. NULL if it is no block. Steps
 * may move. */
struct step *steps_find(struct replay *replay, uint32_t node);
/* Moves the step into the thread's context. */
void steps_bind(struct replay *replay, const struct replay_thread *thread, struct step *step);
/* Makes the step's probes. */
void steps_add_probes(struct replay *replay, struct step *step);
/* Moves a step's counts, or those of all steps, to their instances. */
void steps_flush_one(struct replay *replay, struct step *step);
void steps_flush(struct replay *replay);

/* instructions.c. These work on the running thread. */

/* Adds to an instruction's self cost and to the totals, if the thread is collecting. */
static inline void charge(struct replay *replay, uint32_t instance, unsigned instruction,
                          enum column column, uint64_t amount)
{
    struct book *book = &replay->book;
    struct activity *now = &replay->running->now;
    if (!now->collecting || column >= book->width)
        return;
    const uint32_t row = book_charge_row(book, instance, instruction);
    book_charges(book, row)[column] += amount;
    now->totals[column] += amount;
}

/* Simulate what no shortcut covers: all of a step's fetches, or the access of one value. */
void instructions_fetch(struct replay *replay, struct step *step);
void instructions_access(struct replay *replay, struct step *step, unsigned value,
                         uint64_t address);
/* Counts and simulates the first `completed` instructions of a step, one by one. */
void instructions_run(struct replay *replay, const struct step *before, struct step *step,
                      const uint8_t *values, unsigned completed);
void instructions_charge_mispredict(struct replay *replay, const struct step *step,
                                    enum column column);
void instructions_charge_system_call(struct replay *replay, uint64_t wall, uint64_t cpu);
void instructions_charge_verdict(void *context, const struct line_verdict *verdict);

/* edges.c. Under quern's rules, calls are the engine's edges. */

/* Acts on the event of a call or a return, or on one that stands for those. Returns false if there
 * is no such edge. */
bool edges_follow(struct replay *replay, struct replay_thread *thread, uint32_t head);

/* calls.c */

typedef uint64_t pair __attribute__((vector_size(16), aligned(8), may_alias));

/* An arc's sum is the thread's totals at its returns less those at its calls. */
static inline void add_totals(const struct book *book, uint32_t arc, const uint64_t *totals,
                              bool subtract)
{
    uint64_t *sums = book_arc_sums(book, arc);
    /* One by one, as these have just been stored so and could not be forwarded to a wider load. */
    const size_t width = book->width, fresh = LESSER(width, (size_t)COLUMN_D1MR);
    for (size_t i = 0; i < fresh; i++)
        sums[i] += subtract ? -totals[i] : totals[i];
    for (size_t i = fresh; i < width; i += 2)
        *(pair *)&sums[i] += subtract ? -*(const pair *)&totals[i] : *(const pair *)&totals[i];
}

/* Decides what it means that `to` runs after `from`, and sets the thread's context for it. */
void calls_follow(struct replay *replay, struct replay_thread *thread, const struct step *from,
                  const struct step *to);
void calls_enter_signal(struct replay *replay, struct replay_thread *thread);
void calls_leave_signal(struct replay *replay, struct replay_thread *thread);
/* Closes all open calls, and forgets where the thread is. */
void calls_unwind(struct replay *replay, struct replay_thread *thread);
/* Values open calls as far as they have got, and moves the totals into the part's summary. */
void calls_settle(struct replay *replay, struct replay_thread *thread);
