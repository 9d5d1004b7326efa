/* diff.c - says how each function changed, and ranks the changes. */
#include <math.h>
#include <string.h>

#include "base/macros.h"
#include "profile/diff/steps.h"

static bool is_present(const struct diff *diff, uint32_t id, enum side side)
{
    const struct diff_function *function = &diff->functions[id];
    return function->self[side] || function->calls[side] ||
           (!diff->comparison->parts[side] &&
            diff->comparison->match->functions.items[id].name[side]);
}

static enum change_kind kind_of(const struct diff *diff, uint32_t id)
{
    const struct diff_function *function = &diff->functions[id];
    const double change = change_of(function->self);
    if (is_present(diff, id, SIDE_OLD) != is_present(diff, id, SIDE_NEW))
        return is_present(diff, id, SIDE_NEW) ? CHANGE_ADDED : CHANGE_REMOVED;
    const bool was_inlined = is_mostly_inlined(function, SIDE_OLD);
    const bool is_inlined = is_mostly_inlined(function, SIDE_NEW);
    if (was_inlined != is_inlined && function->self[SIDE_OLD] && function->self[SIDE_NEW])
        return was_inlined ? CHANGE_NO_LONGER_INLINED : CHANGE_NOW_INLINED;
    if (change == 0)
        return CHANGE_NONE;
    if (!is_inlined && function->calls[SIDE_OLD] && function->calls[SIDE_NEW]) {
        /* The cost is calls times cost per call; the factor that moved more is the reason. */
        const double calls = (double)function->calls[SIDE_NEW] / (double)function->calls[SIDE_OLD];
        const double cost =
            (double)function->self[SIDE_NEW] / fmax((double)function->self[SIDE_OLD], 1);
        if (change > 0 ? calls * calls >= cost && calls > 1 : calls * calls <= cost && calls < 1)
            return change > 0 ? CHANGE_MORE_CALLS : CHANGE_FEWER_CALLS;
    }
    return change > 0 ? CHANGE_DEARER : CHANGE_CHEAPER;
}

/* How well an arc explains a change of this kind in its callee. */
static double relevance(const struct diff_arc *arc, const struct diff_function *callee)
{
    const double direction = change_of(callee->self) < 0 ? -1 : 1;
    switch (callee->kind) {
    case CHANGE_NO_LONGER_INLINED:
        return -change_of(arc->inlined);
    case CHANGE_NOW_INLINED:
        return change_of(arc->inlined);
    case CHANGE_MORE_CALLS:
    case CHANGE_FEWER_CALLS:
        return direction * change_of(arc->calls);
    default:
        return direction * (change_of(arc->cost) + change_of(arc->inlined));
    }
}

static void find_main_caller(struct diff_function *function)
{
    double best = 0;
    for (size_t i = 0; i < function->caller_count; i++) {
        const double found = relevance(&function->callers[i], function);
        if (found > best) {
            best = found;
            function->main_caller = &function->callers[i];
        }
    }
}

struct ranking {
    const struct diff *diff;
    double top_cause;
};

/* A function that only suffers another's change is worth a place too, but below the cause. */
static double weight_of(const struct ranking *ranking, const struct diff_function *function)
{
    return fmax(fabs(function->caused),
                fmin(fabs(change_of(function->self)), ranking->top_cause) / 2);
}

static int compare_ranks(const void *first, const void *second, void *context)
{
    const struct ranking *ranking = context;
    const uint32_t ids[] = {*(const uint32_t *)first, *(const uint32_t *)second};
    const struct diff_function *a = &ranking->diff->functions[ids[0]];
    const struct diff_function *b = &ranking->diff->functions[ids[1]];
    if (weight_of(ranking, a) != weight_of(ranking, b))
        return ORDER(weight_of(ranking, b), weight_of(ranking, a));
    const double direction = change_of(ranking->diff->total) < 0 ? -1 : 1;
    if (change_of(a->self) != change_of(b->self))
        return ORDER(direction * change_of(b->self), direction * change_of(a->self));
    const struct matched_function *names = ranking->diff->comparison->match->functions.items;
    const int order = strcmp(matched_name(&names[ids[0]]), matched_name(&names[ids[1]]));
    return order ? order : ORDER(ids[0], ids[1]);
}

static void rank(struct diff *diff)
{
    struct ranking ranking = {diff, 0};
    for (uint32_t id = 0; id < diff->comparison->match->functions.count; id++) {
        const struct diff_function *function = &diff->functions[id];
        ranking.top_cause = fmax(ranking.top_cause, fabs(function->caused));
        if (size_of_change(function->self) || function->caused != 0)
            vec_push(&diff->ranked, id);
    }
    if (diff->ranked.count)
        qsort_r(diff->ranked.items, diff->ranked.count, sizeof *diff->ranked.items, compare_ranks,
                &ranking);
}

struct diff *diff_new(const struct comparison *comparison, const struct shared_event *event)
{
    struct diff *diff = xcalloc(1, sizeof *diff);
    *diff = (struct diff){
        .comparison = comparison,
        .event = event,
        .total = {event->total[SIDE_OLD], event->total[SIDE_NEW]},
        .functions = xcalloc(comparison->match->functions.count, sizeof *diff->functions),
    };
    diff_attribute(diff);
    diff_infer_inlining(diff);
    for (uint32_t id = 0; id < comparison->match->functions.count; id++) {
        diff->functions[id].kind = kind_of(diff, id);
        find_main_caller(&diff->functions[id]);
    }
    diff_assign_causes(diff);
    rank(diff);
    diff_find_path(diff);
    return diff;
}

void diff_free(struct diff *diff)
{
    if (!diff)
        return;
    vec_free(&diff->ranked);
    vec_free(&diff->arcs);
    vec_free(&diff->lines);
    vec_free(&diff->path);
    free(diff->functions);
    free(diff);
}
