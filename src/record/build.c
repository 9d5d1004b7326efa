/* build.c - each block is looked up once, in address order, and then each part is summed. */
#include "record/build.h"

#include <string.h>

#include "base/macros.h"
#include "resolve/resolver.h"

typedef VEC(uint32_t) id_list;

struct builder_scratch {
    id_list rows_by_part, part_starts;
    VEC(struct resolver *) resolvers;
    id_list placed;    /* By block: 1 + where its instructions start in `locations`; or 0. */
    id_list locations; /* In the profile. */
    id_list blocks;    /* Those that are placed. */
    VEC(int64_t) sums; /* By location and event, for one part. */
    id_list touched;
    VEC(bool) is_touched;
};

/* A counting sort. */
static void group_rows(const struct ledger *ledger, struct builder_scratch *scratch)
{
    vec_resize(&scratch->part_starts, ledger->parts.count + 2);
    vec_resize(&scratch->rows_by_part, ledger->rows.count);
    uint32_t *starts = scratch->part_starts.items;
    vec_for_each (row, &ledger->rows)
        starts[row->part + 2]++;
    for (size_t part = 0; part < ledger->parts.count; part++)
        starts[part + 2] += starts[part + 1];
    for (size_t i = 0; i < ledger->rows.count; i++)
        scratch->rows_by_part.items[starts[ledger->rows.items[i].part + 1]++] = i;
}

static struct resolver *resolver_of(struct builder *builder, uint32_t object)
{
    struct resolver **resolver = &builder->scratch->resolvers.items[object];
    struct binary *binary = builder->ledger->objects->all.items[object].binary;
    if (!*resolver)
        *resolver =
            resolver_new(builder->profile, binary, binary ? binary_path(binary) : "[generated]");
    return *resolver;
}

/* Returns the locations of a block's instructions. They move with the next call. */
static const uint32_t *place(struct builder *builder, uint32_t id)
{
    struct builder_scratch *scratch = builder->scratch;
    if (!scratch->placed.items[id]) {
        const struct ledger_block *block = &builder->ledger->blocks.items[id];
        const uint8_t *lengths = builder->ledger->lengths.items + block->lengths;
        struct resolver *resolver = resolver_of(builder, block->key.object);
        const uint32_t context =
            block->key.inner ? profile_context(builder->profile, (struct profile_context){"", 1})
                             : 0;
        scratch->placed.items[id] = scratch->locations.count + 1;
        vec_push(&scratch->blocks, id);
        uint64_t address = block->key.address;
        for (unsigned i = 0; i < block->key.instructions; address += lengths[i++]) {
            struct profile_location location =
                resolver_locate(resolver, address, block->key.entered_at);
            location.context = context;
            vec_push(&scratch->locations, profile_location(builder->profile, location));
        }
    }
    return scratch->locations.items + scratch->placed.items[id] - 1;
}

uint32_t builder_location(struct builder *builder, uint32_t block)
{
    return block ? *place(builder, block) : 0;
}

static uint32_t last_location(struct builder *builder, uint32_t block)
{
    return block ? place(builder, block)[builder->ledger->blocks.items[block].key.instructions - 1]
                 : 0;
}

struct ordered_block {
    uint64_t address;
    uint32_t object, id;
};

static int by_address(const void *left, const void *right)
{
    const struct ordered_block *a = left, *b = right;
    return a->object != b->object ? ORDER(a->object, b->object) : ORDER(a->address, b->address);
}

#define EACH_ROW(at, scratch, part)                                                                \
    for (const uint32_t *(at) =                                                                    \
             (scratch)->rows_by_part.items + (scratch)->part_starts.items[part];                   \
         (at) < (scratch)->rows_by_part.items + (scratch)->part_starts.items[(part) + 1]; (at)++)

static void place_in_order(struct builder *builder, const id_list *parts)
{
    const struct ledger *ledger = builder->ledger;
    uint32_t *placed = builder->scratch->placed.items;
    VEC(struct ordered_block) order = {0};
    vec_for_each (part, parts) {
        EACH_ROW(at, builder->scratch, *part)
        {
            const uint32_t id = ledger->rows.items[*at].block;
            if (id && !placed[id])
                vec_push(&order, {ledger->blocks.items[id].key.address,
                                  ledger->blocks.items[id].key.object, id});
            placed[id] = 1;
        }
    }
    vec_sort(&order, by_address);
    vec_for_each (block, &order) {
        placed[block->id] = 0;
        place(builder, block->id);
    }
    vec_free(&order);
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as regions are nested.
static uint32_t region_in_profile(struct builder *builder, uint32_t id)
{
    if (!id)
        return 0;
    const struct profile_region region = builder->ledger->regions.items[id];
    return profile_region(
        builder->profile,
        (struct profile_region){region.name, region_in_profile(builder, region.parent)});
}

uint32_t builder_part(struct builder *builder, struct profile_part part)
{
    const struct ledger_thread *thread = &builder->ledger->threads.items[part.thread];
    const uint32_t process =
        profile_process(builder->profile, builder->ledger->processes.items[thread->process]);
    part.thread = profile_thread(builder->profile,
                                 (struct profile_thread){thread->name, process, thread->tid});
    part.region = region_in_profile(builder, part.region);
    return profile_part(builder->profile, part);
}

/* Returns whether any is above zero. */
static bool clamp(const int64_t *sums, size_t width, uint64_t *values)
{
    bool any = false;
    for (size_t i = 0; i < width; i++)
        any |= (values[i] = GREATER(sums[i], 0)) > 0;
    return any;
}

static void sum_costs(struct builder *builder, uint32_t part)
{
    const struct ledger *ledger = builder->ledger;
    struct builder_scratch *scratch = builder->scratch;
    const size_t width = ledger->events.count;
    EACH_ROW(at, scratch, part)
    {
        const struct ledger_row *row = &ledger->rows.items[*at];
        if (row->kind != ROW_COST || !row->block)
            continue;
        const uint32_t *locations = place(builder, row->block);
        for (unsigned i = 0; i < ledger->blocks.items[row->block].key.instructions; i++) {
            if (!scratch->is_touched.items[locations[i]])
                vec_push(&scratch->touched, locations[i]);
            scratch->is_touched.items[locations[i]] = true;
            for (size_t event = 0; event < width; event++)
                scratch->sums.items[locations[i] * width + event] +=
                    ledger->values.items[*at * width + event];
        }
    }
}

/* Blocks overlap, so one jump may be in several rows. */
static void add_jump(struct builder *builder, struct row_index *index, size_t first,
                     struct profile_jump jump)
{
    struct profile *profile = builder->profile;
    const uint32_t row =
        row_index_find(index, profile->jumps.items + first, profile->jumps.count - first,
                       sizeof jump, &jump, offsetof(struct profile_jump, conditional));
    if (row == INTERN_MISSING)
        vec_push(&profile->jumps, jump);
    struct profile_jump *sum =
        &profile->jumps.items[row == INTERN_MISSING ? profile->jumps.count - 1 : first + row];
    sum->taken += row == INTERN_MISSING ? 0 : jump.taken;
    sum->executed = GREATER(jump.executed, sum->taken);
}

static void add_transfers(struct builder *builder, uint32_t part, uint32_t in_profile)
{
    const struct ledger *ledger = builder->ledger;
    const size_t width = ledger->events.count, first_jump = builder->profile->jumps.count;
    struct row_index jumps = {0};
    vec_reserve(&builder->profile->jumps, 1);
    EACH_ROW(at, builder->scratch, part)
    {
        const struct ledger_row *row = &ledger->rows.items[*at];
        if (row->kind == ROW_COST)
            continue;
        const uint32_t site = last_location(builder, row->block),
                       target = builder_location(builder, row->target);
        const uint64_t count = GREATER(row->count, 0);
        uint64_t values[PROFILE_MAX_EVENTS];
        if (row->kind == ROW_CALL &&
            (clamp(ledger->values.items + *at * width, width, values) || count))
            profile_add_call(builder->profile,
                             (struct profile_call){in_profile, site, target, count}, values);
        const int64_t executed =
            row->kind == ROW_BRANCH ? builder->scratch->sums.items[site * width] : 0;
        if (row->kind != ROW_CALL && count)
            add_jump(builder, &jumps, first_jump,
                     (struct profile_jump){in_profile, site, target, row->kind == ROW_BRANCH, count,
                                           GREATER(executed, 0)});
    }
    row_index_free(&jumps);
}

static int by_id(const void *left, const void *right)
{
    return ORDER(*(const uint32_t *)left, *(const uint32_t *)right);
}

static void add_part(struct builder *builder, uint32_t part)
{
    struct builder_scratch *scratch = builder->scratch;
    const size_t width = builder->ledger->events.count;
    const uint32_t in_profile = builder_part(builder, builder->ledger->parts.items[part]);
    sum_costs(builder, part);
    add_transfers(builder, part, in_profile);
    /* Rows in address order compress far better. */
    if (scratch->touched.count * 16 < scratch->is_touched.count) {
        vec_sort(&scratch->touched, by_id);
    } else {
        scratch->touched.count = 0;
        for (size_t location = 0; location < scratch->is_touched.count; location++)
            if (scratch->is_touched.items[location])
                scratch->touched.items[scratch->touched.count++] = location;
    }
    vec_for_each (location, &scratch->touched) {
        int64_t *sums = scratch->sums.items + *location * width;
        uint64_t values[PROFILE_MAX_EVENTS];
        if (clamp(sums, width, values))
            profile_add_cost(builder->profile, (struct profile_cost){in_profile, *location},
                             values);
        memset(sums, 0, width * sizeof *sums);
        scratch->is_touched.items[*location] = false;
    }
    scratch->touched.count = 0;
}

static void forget_profile(struct builder_scratch *scratch)
{
    vec_for_each (resolver, &scratch->resolvers) {
        resolver_free(*resolver);
        *resolver = NULL;
    }
    vec_for_each (block, &scratch->blocks)
        scratch->placed.items[*block] = 0;
    scratch->blocks.count = scratch->locations.count = 0;
}

void builder_fill(struct builder *builder, uint32_t pid, struct profile *profile)
{
    const struct ledger *ledger = builder->ledger;
    if (!builder->scratch) {
        objects_wait(ledger->objects);
        builder->scratch = xcalloc(1, sizeof *builder->scratch);
        vec_resize(&builder->scratch->resolvers, ledger->objects->all.count);
        vec_resize(&builder->scratch->placed, ledger->blocks.count);
        group_rows(ledger, builder->scratch);
    }
    struct builder_scratch *scratch = builder->scratch;
    forget_profile(scratch);
    builder->profile = profile;
    vec_for_each (event, &ledger->events)
        profile_add_event(profile, *event);

    id_list parts = {0};
    for (size_t part = 1; part < ledger->parts.count; part++) {
        const uint32_t process = ledger->threads.items[ledger->parts.items[part].thread].process;
        if (pid == EVERY_PROCESS || ledger->processes.items[process].pid == pid)
            vec_push(&parts, part);
    }
    place_in_order(builder, &parts);
    vec_resize(&scratch->sums, profile->locations.count * ledger->events.count);
    vec_resize(&scratch->is_touched, profile->locations.count);
    vec_for_each (part, &parts)
        add_part(builder, *part);
    vec_free(&parts);
}

void builder_free(struct builder *builder)
{
    struct builder_scratch *scratch = builder->scratch;
    if (!scratch)
        return;
    forget_profile(scratch);
    vec_free(&scratch->rows_by_part);
    vec_free(&scratch->part_starts);
    vec_free(&scratch->resolvers);
    vec_free(&scratch->placed);
    vec_free(&scratch->locations);
    vec_free(&scratch->blocks);
    vec_free(&scratch->sums);
    vec_free(&scratch->touched);
    vec_free(&scratch->is_touched);
    free(scratch);
    builder->scratch = NULL;
}
