/* lines.c - writes a function's cost by source line, inlined code included. */
#include <inttypes.h>

#include "report/html/costs.h"
#include "report/html/detail.h"

/* Steps of inlining that are followed outwards from one instruction. */
enum { MAX_INLINE_DEPTH = 256 };

struct line_place {
    uint32_t file, line;
};

struct line_writer {
    const struct catalogue *catalogue;
    VEC(struct line_place) places;
    struct row_index index;
};

/* Edits above a function move its lines, so a line of the base follows its function's start. */
static uint32_t moved_line(const struct catalogue *catalogue, uint32_t owner,
                           struct line_place place)
{
    const struct catalogue_side *base = &catalogue->sides[SIDE_OLD];
    const struct profile *profile = catalogue->sides[SIDE_NEW].profile;
    if (base->function[owner] >= profile->functions.count)
        return place.line;
    const struct profile_function *then = &base->profile->functions.items[owner];
    const struct profile_function *now = &profile->functions.items[base->function[owner]];
    const bool anchored = then->line && now->line && then->file == place.file &&
                          now->file == base->file[place.file] && place.line >= then->line;
    return anchored ? place.line - then->line + now->line : place.line;
}

/* `owner` is the function in whose text the line stands. */
static uint32_t place_of(struct line_writer *writer, enum side side, uint32_t owner,
                         struct line_place place)
{
    if (side == SIDE_OLD)
        place.line = moved_line(writer->catalogue, owner, place);
    place.file = writer->catalogue->sides[side].file[place.file];
    const uint32_t known = vec_find(&writer->places, &writer->index, &place);
    if (known != INTERN_MISSING)
        return known;
    vec_push(&writer->places, place);
    return (uint32_t)writer->places.count - 1;
}

static uint32_t owner_at(const struct profile *profile, uint32_t step, uint32_t function)
{
    return step ? profile->inlines.items[step].function : function;
}

static void add_measure(struct line_writer *writer, struct place_costs *costs,
                        const struct measure *measure)
{
    const struct profile *profile = writer->catalogue->sides[costs->side].profile;
    const struct profile_location *at = &profile->locations.items[measure->location];
    uint32_t step = at->inlined;
    place_costs_add(costs, measure,
                    place_of(writer, costs->side, owner_at(profile, step, at->function),
                             (struct line_place){at->file, at->line}));
    if (measure->kind != MEASURE_COST)
        return;
    for (unsigned depth = 0; step && depth < MAX_INLINE_DEPTH; depth++) {
        const struct profile_inline *inlined = &profile->inlines.items[step];
        step = inlined->parent;
        const uint32_t place = place_of(writer, costs->side, owner_at(profile, step, at->function),
                                        (struct line_place){inlined->file, inlined->line});
        place_costs_add_inlined(costs, measure, place, inlined->function);
    }
}

void detail_write_lines(const struct detail *detail, uint32_t function, FILE *json)
{
    struct line_writer writer = {.catalogue = detail->catalogue};
    fputc('{', json);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        if (!detail->catalogue->sides[side].profile)
            continue;
        struct place_costs costs = {.catalogue = detail->catalogue, .side = side};
        size_t count;
        const struct measure *measures = detail_measures(detail, side, function, &count);
        for (size_t i = 0; i < count; i++)
            add_measure(&writer, &costs, &measures[i]);
        fprintf(json, "\"%s\":", catalogue_side_name(side));
        place_costs_finish(&costs, json);
        fputc(',', json);
    }
    fputs("\"places\":[", json);
    for (size_t i = 0; i < writer.places.count; i++) {
        const struct line_place *place = &writer.places.items[i];
        fprintf(json, "%s[%" PRIu32 ",%" PRIu32 "]", comma(i), place->file, place->line);
        sources_include(detail->sources, place->file);
    }
    fputs("]}", json);
    vec_free(&writer.places);
    row_index_free(&writer.index);
}
