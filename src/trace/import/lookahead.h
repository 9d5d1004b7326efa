/* lookahead.h - holds back the first events after a start, to learn which frames were open then.
 *
 * A trace that starts in mid-stack reveals its outer frames only by returning from them, while
 * the sink needs them first. Set `thread` and zero the rest. */
#pragma once

#include "trace/trace.h"

struct lookahead {
    struct trace_thread *thread;
    VEC(struct trace_event) held;
    VEC(struct place *) stood; /* Where each function stood at the start, innermost first. */
    uint64_t clock;            /* At the start. */
};

void lookahead_begin(struct lookahead *lookahead, struct place *place, uint64_t clock);
void lookahead_emit(struct lookahead *lookahead, const struct trace_event *event);

/* Records that the outermost known function was called by the one at `place`. Returns false if
 * the start has been sent already. */
bool lookahead_add_caller(struct lookahead *lookahead, struct place *place);

void lookahead_flush(struct lookahead *lookahead);
