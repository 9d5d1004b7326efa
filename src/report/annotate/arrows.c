/* arrows.c - gives each jump a lane, the shortest first so that inner loops lie inside. */
#include "report/annotate/arrows.h"

#include "base/macros.h"

struct jump {
    size_t top, bottom, target;
};

static int compare_lengths(const void *first, const void *second)
{
    const struct jump *a = first, *b = second;
    const int order = ORDER(a->bottom - a->top, b->bottom - b->top);
    return order ? order : ORDER(a->top, b->top);
}

static void draw(struct arrows *arrows, struct jump jump)
{
    unsigned taken = 0;
    for (size_t i = jump.top; i <= jump.bottom; i++)
        taken |= arrows->rows[i].ends | arrows->rows[i].onwards;
    const int lane = __builtin_ctz(~taken);
    if (lane >= ARROW_LANES)
        return;
    arrows->lanes = GREATER(arrows->lanes, lane + 1);
    arrows->rows[jump.top].ends |= 1U << lane;
    arrows->rows[jump.bottom].ends |= 1U << lane;
    arrows->rows[jump.target].is_target = true;
    for (size_t i = jump.top; i < jump.bottom; i++)
        arrows->rows[i].onwards |= 1U << lane;
}

struct arrows arrows_of(const struct listing *listing, const bool *drawn)
{
    struct arrows arrows = {xcalloc(listing->instructions.count, sizeof *arrows.rows), 0};
    VEC(struct jump) jumps = {0};
    for (size_t from = 0; from < listing->instructions.count; from++) {
        const struct instruction *decoded = &listing->instructions.items[from].decoded;
        const struct listed_instruction *target = listing_find(listing, decoded->target);
        if (!drawn[from] || !target ||
            (decoded->branch != BRANCH_JUMP && decoded->branch != BRANCH_CONDITIONAL))
            continue;
        const size_t to = (size_t)(target - listing->instructions.items);
        if (GREATER(from, to) - LESSER(from, to) <= ARROW_LONGEST)
            vec_push(&jumps, {LESSER(from, to), GREATER(from, to), to});
    }
    vec_sort(&jumps, compare_lengths);
    vec_for_each (jump, &jumps)
        draw(&arrows, *jump);
    vec_free(&jumps);
    return arrows;
}

static struct arrow_text text_of(const struct arrows *arrows, struct arrow_row row)
{
    struct arrow_text result = {0};
    char *at = result.text, across = ' ';
    for (int lane = arrows->lanes; lane-- > 0;) {
        const bool ends = row.ends >> lane & 1;
        *at++ = ends ? '+' : row.onwards >> lane & 1 ? '|' : across;
        across = ends ? '-' : across;
    }
    if (arrows->lanes) {
        *at++ = row.is_target ? '>' : across;
        *at = ' ';
    }
    return result;
}

struct arrow_text arrows_at(const struct arrows *arrows, size_t row)
{
    return text_of(arrows, arrows->rows[row]);
}

struct arrow_text arrows_before(const struct arrows *arrows, size_t row)
{
    return text_of(arrows, (struct arrow_row){.onwards = row ? arrows->rows[row - 1].onwards : 0});
}
