/* address_space.c - a sorted list of mappings, behind a direct-mapped cache of places. */
#include "trace/address_space.h"

#include <string.h>

#include "base/hash.h"
#include "symbols/search.h"

enum { RECENT_PLACES = 1 << 12 };

void address_space_map(struct address_space *space, struct trace_mapping mapping)
{
    if (mapping.start >= mapping.end)
        return;
    const struct trace_mapping *old = space->mappings.items;
    size_t first = vec_up_to(&space->mappings, mapping.start);
    if (first > 0 && old[first - 1].end > mapping.start)
        first--;
    const size_t last = vec_up_to(&space->mappings, mapping.end - 1);

    /* The old mappings from `first` up to `last` give way to the new one and their own ends. */
    struct trace_mapping pieces[3];
    size_t count = 0;
    if (first < last && old[first].start < mapping.start) {
        pieces[count] = old[first];
        pieces[count++].end = mapping.start;
    }
    if (mapping.object)
        pieces[count++] = mapping;
    if (first < last && old[last - 1].end > mapping.end) {
        pieces[count] = old[last - 1];
        pieces[count++].start = mapping.end;
    }
    const size_t after = space->mappings.count - last;
    vec_reserve(&space->mappings, first + count + after + 1);
    struct trace_mapping *items = space->mappings.items;
    memmove(items + first + count, items + last, after * sizeof *items);
    memcpy(items + first, pieces, count * sizeof *items);
    space->mappings.count = first + count + after;

    free(space->recent);
    space->recent = NULL;
}

const struct trace_mapping *address_space_find(const struct address_space *space, uint64_t address)
{
    const size_t below = vec_up_to(&space->mappings, address);
    const struct trace_mapping *mapping = below ? &space->mappings.items[below - 1] : NULL;
    return mapping && address < mapping->end ? mapping : NULL;
}

struct place *address_space_place(struct address_space *space, struct places *places,
                                  uint64_t address)
{
    if (!space->recent)
        space->recent = xcalloc(RECENT_PLACES, sizeof *space->recent);
    struct place **slot = &space->recent[hash_mix(0, address) % RECENT_PLACES];
    if (!*slot || (*slot)->address != address) {
        const struct trace_mapping *mapping = address_space_find(space, address);
        *slot = mapping ? place_at(mapping->object, mapping->bias, address)
                        : place_at(places_no_object(places), 0, address);
    }
    return *slot;
}

void address_space_free(struct address_space *space)
{
    vec_free(&space->mappings);
    free(space->recent);
    space->recent = NULL;
}
