/* overlay.c - sweeps over ranges, keeping those that have started in a heap by rank. */
#include "symbols/overlay.h"

#include "base/heap.h"
#include "base/macros.h"

static int by_start(const void *a, const void *b)
{
    return ORDER(((const struct layer *)a)->start, ((const struct layer *)b)->start);
}

static bool ranks_lower(struct layer a, struct layer b)
{
    return a.rank < b.rank;
}

static void add_piece(layer_list *pieces, struct layer piece)
{
    struct layer *last = pieces->count ? &pieces->items[pieces->count - 1] : NULL;
    if (last && last->rank == piece.rank && last->end == piece.start)
        last->end = piece.end;
    else
        vec_push(pieces, piece);
}

void overlay_flatten(layer_list *layers)
{
    layer_list heap = {0}, pieces = {0};
    vec_sort(layers, by_start);
    uint64_t reached = 0;
    for (size_t i = 0; i <= layers->count; i++) {
        const uint64_t limit = i < layers->count ? layers->items[i].start : UINT64_MAX;
        while (heap.count && reached < limit) {
            const struct layer top = heap.items[0];
            if (top.end <= reached) {
                heap_pop(&heap, ranks_lower);
                continue;
            }
            add_piece(&pieces, (struct layer){reached, LESSER(top.end, limit), top.rank});
            reached = LESSER(top.end, limit);
        }
        reached = limit;
        if (i < layers->count)
            heap_push(&heap, ranks_lower, layers->items[i]);
    }
    vec_free(&heap);
    vec_free(layers);
    *layers = pieces;
}
