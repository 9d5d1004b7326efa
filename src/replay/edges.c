/* edges.c - inclusive costs along the engine's own edges. Frames name an edge as their context. */
#include "replay/state.h"

void edges_enter(struct replay *replay, struct replay_thread *thread, uint32_t edge)
{
    struct book *book = &replay->book;
    if (edge >= thread->edge_arcs.count)
        vec_resize(&thread->edge_arcs, edge + 1);
    uint32_t *arc = &thread->edge_arcs.items[edge];
    if (!*arc) {
        const uint32_t context = book_context(book, (struct book_context){.part = thread->part});
        *arc = book_arc(book, book_place(book, (struct code_address){0}, context), edge);
    }
    vec_push(&thread->frames, {.stack = UNKNOWN_STACK, .arc = *arc, .context = edge});
    add_totals(book, *arc, thread->now.totals, true);
}

void edges_leave(struct replay *replay, struct replay_thread *thread, uint32_t edge)
{
    size_t depth = thread->frames.count;
    while (depth > 0 && thread->frames.items[depth - 1].context != edge)
        depth--;
    while (depth > 0 && thread->frames.count >= depth)
        add_totals(&replay->book, thread->frames.items[--thread->frames.count].arc,
                   thread->now.totals, false);
}
