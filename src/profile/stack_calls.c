/* stack_calls.c - sums samples up each part's stacks, visiting only the frames that it used. */
#include "profile/stack_calls.h"

#include "profile/stack_walk.h"
#include "profile/values.h"

struct frame {
    struct profile_sample key;
    uint32_t caller; /* Its row, which comes first; INTERN_MISSING at the root. */
};

struct deriver {
    struct profile *profile;
    uint32_t *activations; /* By function. */
    bool *nested;          /* By stack. */
    VEC(struct frame) frames;
    struct row_index index;
    VEC(uint32_t) unseen;
};

static uint32_t *activations_at(const struct deriver *deriver, uint32_t stack)
{
    const struct profile *profile = deriver->profile;
    const uint32_t location = profile->stacks.items[stack].location;
    return &deriver->activations[profile->locations.items[location].function];
}

static void note_entry(void *context, uint32_t stack, const uint64_t *values)
{
    struct deriver *deriver = context;
    (void)values;
    deriver->nested[stack] = (*activations_at(deriver, stack))++ > 0;
}

static void note_exit(void *context, uint32_t stack)
{
    --*activations_at(context, stack);
}

/* Returns the row of a sample's innermost frame, after adding it and its callers if need be. */
static uint32_t frame_of(struct deriver *deriver, struct profile_sample key)
{
    uint32_t row = INTERN_MISSING;
    while (key.stack &&
           (row = vec_find(&deriver->frames, &deriver->index, &key)) == INTERN_MISSING) {
        vec_push(&deriver->unseen, key.stack);
        key.stack = deriver->profile->stacks.items[key.stack].parent;
    }
    while (deriver->unseen.count) {
        key.stack = deriver->unseen.items[--deriver->unseen.count];
        vec_push(&deriver->frames, {key, row});
        row = (uint32_t)deriver->frames.count - 1;
    }
    return row;
}

static void add_calls(struct deriver *deriver, const profile_values *sums)
{
    static const uint64_t nothing[PROFILE_MAX_EVENTS];
    struct profile *profile = deriver->profile;
    for (size_t row = deriver->frames.count; row-- > 0;) {
        const struct frame *frame = &deriver->frames.items[row];
        if (frame->caller == INTERN_MISSING)
            continue;
        const uint64_t *values = profile_row(profile, sums, row);
        values_add(profile_row(profile, sums, frame->caller), values, profile->events.count);
        const struct profile_stack *stack = &profile->stacks.items[frame->key.stack];
        const struct profile_call call = {.part = frame->key.part,
                                          .site = profile->stacks.items[stack->parent].location,
                                          .target = stack->location};
        profile_add_call(profile, call, deriver->nested[frame->key.stack] ? nothing : values);
    }
}

void stack_calls_add(struct profile *profile)
{
    struct deriver deriver = {.profile = profile,
                              .activations = xcalloc(profile->functions.count, sizeof(uint32_t)),
                              .nested = xcalloc(profile->stacks.count, sizeof(bool))};
    uint64_t totals[PROFILE_MAX_EVENTS];
    stack_walk(profile, NULL, &(struct stack_visitor){note_entry, note_exit, &deriver}, totals);

    profile_values sums = {0};
    for (size_t i = 0; i < profile->samples.count; i++) {
        const uint32_t row = frame_of(&deriver, profile->samples.items[i]);
        vec_resize(&sums, deriver.frames.count * profile->events.count);
        if (row != INTERN_MISSING)
            values_add(profile_row(profile, &sums, row),
                       profile_row(profile, &profile->sample_values, i), profile->events.count);
    }
    add_calls(&deriver, &sums);

    vec_free(&sums);
    vec_free(&deriver.frames);
    vec_free(&deriver.unseen);
    row_index_free(&deriver.index);
    free(deriver.activations);
    free(deriver.nested);
}
