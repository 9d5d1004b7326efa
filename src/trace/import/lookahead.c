/* lookahead.c - a bounded queue of events in front of the sink. */
#include "trace/import/lookahead.h"

enum { MOST_HELD_EVENTS = 1 << 17 };

void lookahead_begin(struct lookahead *lookahead, struct place *place, uint64_t clock)
{
    lookahead->clock = clock;
    vec_push(&lookahead->stood, place);
}

bool lookahead_add_caller(struct lookahead *lookahead, struct place *place)
{
    if (lookahead->stood.count == 0)
        return false;
    vec_push(&lookahead->stood, place);
    return true;
}

void lookahead_flush(struct lookahead *lookahead)
{
    for (size_t i = lookahead->stood.count; i > 0; i--)
        trace_emit(lookahead->thread,
                   &(struct trace_event){i == lookahead->stood.count ? TRACE_BEGIN : TRACE_OPEN,
                                         .to = lookahead->stood.items[i - 1],
                                         .clock = lookahead->clock});
    vec_for_each (event, &lookahead->held)
        trace_emit(lookahead->thread, event);
    vec_free(&lookahead->stood);
    vec_free(&lookahead->held);
}

void lookahead_emit(struct lookahead *lookahead, const struct trace_event *event)
{
    if (lookahead->stood.count == 0) {
        trace_emit(lookahead->thread, event);
        return;
    }
    vec_push(&lookahead->held, *event);
    if (event->kind >= TRACE_GAP || lookahead->held.count == MOST_HELD_EVENTS)
        lookahead_flush(lookahead);
}
