/* follower.h - works out the calls and returns of one thread from its taken branches alone.
 *
 * The best evidence wins: the decoded instruction, then the kind that the recorder gave, then
 * symbols. There is no stack pointer, so a return is matched by the address it leads to. */
#pragma once

#include "trace/trace.h"

struct follower;

struct recorded_branch {
    struct place *from, *to;
    enum branch_kind kind; /* As recorded; BRANCH_NONE if unknown. */
    uint64_t counter;      /* Of branches, from an extended file; or 0. */
};

/* What the followers of one trace have met. */
struct follower_counts {
    uint64_t branches, without_code;
};

struct follower *follower_new(struct trace_thread *thread, enum trace_clock clock,
                              struct follower_counts *counts) NEVER_NULL;
void follower_free(struct follower *self); /* Sends nothing more; see follower_end(). */

void follower_branch(struct follower *self, const struct recorded_branch *branch);

/* Recording starts, or goes on after a pause, at `place`. The clock is moved up to `clock`. */
void follower_start(struct follower *self, struct place *place, uint64_t clock);
/* Recording pauses at `place`, as it does on entering the kernel. */
void follower_pause(struct follower *self, struct place *place);

/* Branches are missing here, for the reason in `note`; or, if that is NULL, the thread is over.
 * `last` is the last instruction that ran, or NULL. */
void follower_end(struct follower *self, struct place *last, const char *note);

/* Sends the events that are held back. */
void follower_flush(struct follower *self);
