/* ledger.c - see ledger.h. */
#include "record/ledger.h"

#include <string.h>

#include "base/hash.h"
#include "base/macros.h"
#include "profile/names.h"
#include "symbols/demangle.h"

#define INTERN(table, index, key_pointer, ...)                                                     \
    ({                                                                                             \
        uint32_t found = vec_find(table, index, key_pointer);                                      \
        if (found == INTERN_MISSING) {                                                             \
            found = (table)->count;                                                                \
            vec_push(table, __VA_ARGS__);                                                          \
        }                                                                                          \
        found;                                                                                     \
    })

void ledger_init(struct ledger *ledger, struct objects *objects)
{
    *ledger = (struct ledger){.objects = objects};
    vec_push(&ledger->events, {"Ir", "Instructions executed", ""});
    vec_resize(&ledger->blocks, 1);
    vec_resize(&ledger->processes, 1);
    vec_resize(&ledger->threads, 1);
    vec_resize(&ledger->regions, 1);
    vec_resize(&ledger->parts, 1);
}

void ledger_zero(struct ledger *ledger, uint32_t pid)
{
    const size_t width = ledger->events.count;
    for (size_t id = 0; id < ledger->rows.count; id++) {
        struct ledger_row *row = &ledger->rows.items[id];
        const uint32_t thread = ledger->parts.items[row->part].thread;
        if (ledger->processes.items[ledger->threads.items[thread].process].pid != pid)
            continue;
        row->count = 0;
        memset(ledger->values.items + id * width, 0, width * sizeof *ledger->values.items);
    }
}

void ledger_free(struct ledger *ledger)
{
    struct row_index *indexes[] = {
        &ledger->block_index,  &ledger->process_index, &ledger->thread_index, &ledger->region_index,
        &ledger->symbol_index, &ledger->part_index,    &ledger->row_index};
    for (size_t i = 0; i < COUNT_OF(indexes); i++)
        row_index_free(indexes[i]);
    vec_free(&ledger->events);
    vec_free(&ledger->blocks);
    vec_free(&ledger->lengths);
    vec_free(&ledger->processes);
    vec_free(&ledger->threads);
    vec_free(&ledger->regions);
    vec_free(&ledger->region_symbols);
    vec_free(&ledger->parts);
    vec_free(&ledger->rows);
    vec_free(&ledger->values);
    string_pool_free(&ledger->strings);
}

static const char *keep(struct ledger *ledger, const char *text)
{
    return string_pool_add(&ledger->strings, text, strlen(text));
}

static uint32_t add_thread(struct ledger *ledger, struct image *image,
                           const struct shared_thread *state)
{
    const bool pool = ledger->rows.count > LEDGER_ROW_BUDGET || (++image->threads_entered > LEDGER_THREAD_BUDGET && state->tid != state->pid);
    const struct profile_process own = {keep(ledger, image->command), state->pid,
                                        state->parent_pid};
    const bool own_process =
        !pool || ledger->keeps_processes_apart ||
        vec_find(&ledger->processes, &ledger->process_index, &own) != INTERN_MISSING;
    const struct profile_process process =
        own_process ? own
                    : (struct profile_process){.command = keep(ledger, image->arguments.items)};
    struct ledger_thread thread = {
        INTERN(&ledger->processes, &ledger->process_index, &process, process),
        pool ? 0 : state->tid, "other threads"};
    ledger->pooled |= pool;
    ledger->merges |= pool;
    return INTERN(&ledger->threads, &ledger->thread_index, (uint64_t *)&thread, thread);
}

struct ledger_entry ledger_open(struct ledger *ledger, struct image *image, uint32_t slice)
{
    const struct shared_thread state = image_thread_state(image, slice);
    struct image_thread *running = image_thread(image, slice);
    ledger->merges |= running->entered != 0;
    if (!running->entered)
        running->entered = add_thread(ledger, image, &state);
    struct ledger_thread *thread = &ledger->threads.items[running->entered];
    if (thread->tid)
        memcpy(thread->name, state.name, sizeof thread->name);
    return (struct ledger_entry){ledger, image, running->entered, 0, 0};
}

static uint32_t nest(struct ledger *ledger, uint32_t parent, const char *symbol)
{
    symbol = keep(ledger, symbol);
    INTERN(&ledger->region_symbols, &ledger->symbol_index, &symbol, symbol);
    char *full = demangle(symbol), *name = name_without_suffixes(full ? full : symbol);
    const struct profile_region region = {keep(ledger, name), parent};
    free(full);
    free(name);
    /* The parts that a compiler splits off a function are no regions of their own. */
    for (uint64_t open = parent; open; open = ledger->regions.items[open].parent)
        if (ledger->regions.items[open].name == region.name)
            return parent;
    return INTERN(&ledger->regions, &ledger->region_index, &region, region);
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as regions are nested, each with another function.
uint32_t ledger_region(struct ledger *ledger, struct image *image, uint32_t region)
{
    if (region <= REGION_INHERITED)
        return region ? image->inherited_region : 0;
    const struct log_region *is = &image->regions.items[region];
    const struct image_module *module = &image->modules.items[is->module];
    struct binary *binary = is->module ? ledger->objects->all.items[module->object].binary : NULL;
    const struct binary_function *function =
        binary ? binary_function_at(binary, is->function - module->bias) : NULL;
    return nest(ledger, ledger_region(ledger, image, is->parent),
                function && function->symbol ? function->symbol : "");
}

static bool is_measured(const struct ledger *ledger, uint32_t region)
{
    return !ledger->measures_regions || region != REGION_OUTSIDE;
}

static uint32_t part_of(struct ledger_entry *entry, uint32_t region)
{
    struct ledger *ledger = entry->ledger;
    if (!entry->last_part || region != entry->last_region) {
        const struct profile_part part = {entry->thread,
                                          ledger_region(ledger, entry->image, region)};
        entry->last_part = INTERN(&ledger->parts, &ledger->part_index, &part, part);
        entry->last_region = region;
    }
    return entry->last_part;
}

/* Code that no symbol covers is named after the place where it was called. */
static uint64_t entered_at(const struct ledger *ledger, const struct image *image, uint32_t module,
                           uint64_t address, const struct log_context *context)
{
    const struct image_module *mapped = &image->modules.items[module];
    if (!module)
        return !context->module && context->function ? context->function
                                                     : ALIGN_DOWN(address, SHARED_PAGE);
    struct binary *binary = ledger->objects->all.items[mapped->object].binary;
    return context->module != module || binary_function_at(binary, address - mapped->bias) ||
                   binary_function_at(binary, context->function - mapped->bias)
               ? 0
               : context->function - mapped->bias;
}

struct stretch {
    uint64_t address;
    uint32_t module;
    const struct log_context *context;
    bool inner;
    unsigned instructions;
    const uint8_t *lengths; /* That of the last one is not needed. */
};

static uint32_t block_for(struct ledger *ledger, struct image *image, struct stretch code)
{
    struct image_module *module = &image->modules.items[code.module];
    if (!module->object)
        module->object = objects_add_generated(ledger->objects);
    const struct ledger_key key = {
        code.address - module->bias,
        entered_at(ledger, image, code.module, code.address, code.context),
        hash_bytes(code.lengths, code.instructions - 1),
        module->object,
        code.instructions,
        code.inner,
    };
    const size_t known = ledger->blocks.count, first = ledger->lengths.count;
    const uint32_t id = INTERN(&ledger->blocks, &ledger->block_index, &key, {key, first});
    if (id == known) {
        vec_resize(&ledger->lengths, first + code.instructions);
        memcpy(ledger->lengths.items + first, code.lengths, code.instructions - 1);
    }
    return id;
}

uint32_t ledger_point(struct ledger *ledger, struct image *image, uint32_t module, uint64_t address,
                      uint32_t context, bool inner)
{
    return block_for(ledger, image,
                     (struct stretch){address, module, &image->contexts.items[context], inner, 1,
                                      (const uint8_t *)""});
}

uint32_t ledger_site(struct ledger *ledger, struct image *image, const struct log_edge *edge)
{
    const struct log_context *caller = &image->contexts.items[edge->caller];
    const bool starts_coroutine = edge->tail && !caller->function && !caller->edge;
    if (!edge->site || starts_coroutine)
        return 0;
    return ledger_point(ledger, image, edge->site_module, edge->site, edge->caller,
                        edge->site_inner);
}

uint32_t ledger_target(struct ledger *ledger, struct image *image, const struct log_edge *edge)
{
    const struct log_context callee = {.function = edge->target, .module = edge->target_module};
    return block_for(ledger, image,
                     (struct stretch){edge->target, edge->target_module, &callee,
                                      edge->level != LEVEL_OUTERMOST, 1, (const uint8_t *)""});
}

static uint32_t block_of_node(struct ledger_entry *entry, uint32_t id, unsigned instructions)
{
    struct image *image = entry->image;
    struct image_node *node = &image->nodes.items[id];
    const bool whole = instructions == node->is.instructions;
    if (whole && node->block)
        return node->block;
    const uint32_t block =
        block_for(entry->ledger, image,
                  (struct stretch){node->is.address, node->is.module,
                                   &image->contexts.items[node->is.context], node->is.inner,
                                   instructions, image->lengths.items + node->lengths});
    if (whole)
        node->block = block;
    return block;
}

static struct edge_ends ends_of(struct ledger *ledger, struct image *image,
                                const struct log_edge *edge)
{
    const uint32_t site = ledger_site(ledger, image, edge);
    return (struct edge_ends){site, edge->target ? ledger_target(ledger, image, edge) : 0};
}

void ledger_look_ahead(struct ledger *ledger, struct image *image)
{
    struct ledger_entry entry = {.ledger = ledger, .image = image};
    for (; image->nodes_named < image->nodes.count; image->nodes_named++) {
        const struct log_node *node = &image->nodes.items[image->nodes_named].is;
        if (node->instructions && is_measured(ledger, image->contexts.items[node->context].region))
            block_of_node(&entry, image->nodes_named, node->instructions);
    }
    while (image->edge_ends.count < image->edges.count)
        vec_push(&image->edge_ends,
                 ends_of(ledger, image, &image->edges.items[image->edge_ends.count]));
}

/* Returns the row's values. */
static int64_t *add_row(struct ledger *ledger, struct ledger_row row)
{
    const size_t width = ledger->events.count;
    uint32_t id = ledger->merges
                      ? row_index_find(&ledger->row_index, ledger->rows.items, ledger->rows.count,
                                       sizeof row, &row, offsetof(struct ledger_row, count))
                      : INTERN_MISSING;
    if (id == INTERN_MISSING) {
        id = ledger->rows.count;
        vec_push(&ledger->rows, row);
        vec_resize(&ledger->values, ledger->rows.count * width);
    } else {
        ledger->rows.items[id].count += row.count;
    }
    return ledger->values.items + id * width;
}

static const struct log_context *context_of(const struct image *image, uint32_t node)
{
    return &image->contexts.items[image->nodes.items[node].is.context];
}

/* The edge at whose site a node's instructions count, if it is part of a PLT; or NULL. */
static const struct log_edge *stub_of(const struct image *image, uint32_t node)
{
    const struct log_edge *edge = &image->edges.items[context_of(image, node)->edge];
    return edge->role == EDGE_STUB ? edge : NULL;
}

static int64_t *cost_row(struct ledger_entry *entry, uint32_t node, uint32_t block)
{
    return add_row(
        entry->ledger,
        (struct ledger_row){.part = part_of(entry, context_of(entry->image, node)->region),
                            .block = block,
                            .kind = ROW_COST});
}

static void add_run(struct ledger_entry *entry, const struct harvest_run *run)
{
    const struct log_edge *stub = stub_of(entry->image, run->node);
    if (!is_measured(entry->ledger, context_of(entry->image, run->node)->region))
        return;
    if (stub)
        *cost_row(entry, run->node, ledger_site(entry->ledger, entry->image, stub)) +=
            run->count * run->completed;
    else
        *cost_row(entry, run->node, block_of_node(entry, run->node, run->completed)) += run->count;
}

static void add_jump(struct ledger_entry *entry, const struct harvest_jump *jump)
{
    const struct image *image = entry->image;
    const uint32_t region = context_of(image, jump->from)->region;
    const struct log_node *from = &image->nodes.items[jump->from].is,
                          *to = &image->nodes.items[jump->to].is;
    if (stub_of(image, jump->from) || !is_measured(entry->ledger, region))
        return;
    const uint32_t source = block_of_node(entry, jump->from, from->instructions);
    const uint32_t target = block_of_node(entry, jump->to, to->instructions);
    add_row(entry->ledger,
            (struct ledger_row){part_of(entry, region), source, target,
                                from->conditional ? ROW_BRANCH : ROW_JUMP, jump->count});
}

static void add_values(const struct ledger *ledger, int64_t *sums, const int64_t *values)
{
    for (size_t i = 0; i < ledger->events.count; i++)
        sums[i] += values[i];
}

void ledger_add_cost(struct ledger_entry *entry, uint32_t id, unsigned instruction,
                     const int64_t *values)
{
    struct image *image = entry->image;
    const struct image_node *node = &image->nodes.items[id];
    const struct log_edge *stub = stub_of(image, id);
    if (!is_measured(entry->ledger, context_of(image, id)->region))
        return;
    uint64_t address = node->is.address;
    for (unsigned i = 0; i < instruction; i++)
        address += image->lengths.items[node->lengths + i];
    const uint32_t point = stub ? ledger_site(entry->ledger, image, stub)
                                : ledger_point(entry->ledger, image, node->is.module, address,
                                               node->is.context, node->is.inner);
    add_values(entry->ledger, cost_row(entry, id, point), values);
}

/* The cost of a deep call lies within that of the second activation already. */
void ledger_add_call(struct ledger_entry *entry, uint32_t id, int64_t count, const int64_t *values)
{
    struct ledger *ledger = entry->ledger;
    const struct log_edge *edge = &entry->image->edges.items[id];
    if (edge->role == EDGE_STUB || edge->role == EDGE_LOCAL || !is_measured(ledger, edge->region))
        return;
    const struct edge_ends ends = id < entry->image->edge_ends.count
                                      ? entry->image->edge_ends.items[id]
                                      : ends_of(ledger, entry->image, edge);
    int64_t *sums = add_row(ledger, (struct ledger_row){part_of(entry, edge->region), ends.site,
                                                        ends.target, ROW_CALL, count});
    if (edge->level != LEVEL_DEEP)
        add_values(ledger, sums, values);
}

void ledger_add_harvest(struct ledger_entry *entry, const struct harvest *harvest)
{
    vec_for_each (run, &harvest->runs)
        add_run(entry, run);
    vec_for_each (jump, &harvest->jumps)
        add_jump(entry, jump);
    int64_t values[PROFILE_MAX_EVENTS] = {0};
    vec_for_each (call, &harvest->calls) {
        values[0] = LESSER(call->inclusive, harvest->total);
        if (call->count || call->inclusive)
            ledger_add_call(entry, call->edge, call->count, values);
    }
}
