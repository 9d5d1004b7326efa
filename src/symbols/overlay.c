/* overlay.c - sweeps over ranges, keeping those that have started in a heap by rank. */
#include "symbols/overlay.h"

#include "base/macros.h"

static int by_start(const void *a, const void *b)
{
    return ORDER(((const struct layer *)a)->start, ((const struct layer *)b)->start);
}

static void heap_add(layer_list *heap, struct layer layer)
{
    size_t place = heap->count;
    vec_push(heap, layer);
    for (; place && heap->items[(place - 1) / 2].rank < layer.rank; place = (place - 1) / 2)
        heap->items[place] = heap->items[(place - 1) / 2];
    heap->items[place] = layer;
}

static void heap_remove_top(layer_list *heap)
{
    const struct layer last = heap->items[--heap->count];
    size_t place = 0;
    for (size_t child; (child = 2 * place + 1) < heap->count; place = child) {
        child += child + 1 < heap->count && heap->items[child + 1].rank > heap->items[child].rank;
        if (heap->items[child].rank <= last.rank)
            break;
        heap->items[place] = heap->items[child];
    }
    heap->items[place] = last;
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
                heap_remove_top(&heap);
                continue;
            }
            add_piece(&pieces, (struct layer){reached, LESSER(top.end, limit), top.rank});
            reached = LESSER(top.end, limit);
        }
        reached = limit;
        if (i < layers->count)
            heap_add(&heap, layers->items[i]);
    }
    vec_free(&heap);
    vec_free(layers);
    *layers = pieces;
}
