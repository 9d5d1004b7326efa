/* counted.c - the engine's contexts become Callgrind's.
 *
 * An engine context says where the running activation was entered and whether it is the outermost,
 * which is all that Callgrind's default options ask. */
#include "observe/counted.h"

#include "base/macros.h"

struct entering {
    const struct subject *subject;
    struct lexicon *lexicon;
    struct book *book;
    uint32_t part;
    VEC(struct known_context) contexts;
    struct row_index index;
};

struct known_context {
    uint32_t in_engine, in_book;
};

bool counted_suffices(const struct replay_settings *settings)
{
    return !settings->cache_sim && !settings->branch_sim && !settings->bus && !settings->jumps &&
           settings->system_time == SYSTEM_TIME_OFF && settings->skip_plt &&
           !settings->skip_direct_recursion && !settings->pop_on_jump && !settings->callers &&
           settings->recursions <= 2 && !settings->dump_every && !settings->function_rules.count;
}

void counted_list_functions(struct lexicon *lexicon, struct binary *binary,
                            module_functions *functions)
{
    const struct binary_section *plt = binary_find_section(binary, ".plt");
    struct module_function stubs = {0};
    if (plt)
        stubs = (struct module_function){plt->address, LESSER(plt->size, UINT32_MAX), FUNCTION_PLT};
    bool listed = !stubs.size;
    functions->count = 0;
    vec_for_each (symbol, lexicon_symbols(lexicon, binary)) {
        if (!listed && symbol->start >= stubs.start)
            vec_push(functions, stubs);
        listed |= symbol->start >= stubs.start;
        if (symbol->start - stubs.start >= stubs.size)
            vec_push(functions, {symbol->start, LESSER(symbol->size, UINT32_MAX), 0});
    }
    if (!listed)
        vec_push(functions, stubs);
}

static uint32_t activation(struct entering *entering, uint32_t module, uint64_t address, bool inner)
{
    const struct code_address code = subject_code(entering->subject, module, address);
    return book_context(entering->book,
                        (struct book_context){
                            .part = entering->part,
                            .function = lexicon_function(entering->lexicon, &code),
                            .level = inner && entering->lexicon->settings->recursions > 1,
                        });
}

/* For a context that is no stub's. `module` and `address` serve if it has no function. */
static uint32_t plain_context(struct entering *entering, uint32_t id, uint32_t module,
                              uint64_t address)
{
    const struct log_context *context = &entering->subject->image->contexts.items[id];
    if (!context->function)
        return activation(entering, module, address, false);
    const uint32_t row = vec_find(&entering->contexts, &entering->index, &id);
    if (row != INTERN_MISSING)
        return entering->contexts.items[row].in_book;
    const uint32_t found = activation(entering, context->module, context->function, context->inner);
    vec_push(&entering->contexts, {id, found});
    return found;
}

static uint32_t site_of(struct entering *entering, const struct log_edge *edge)
{
    return book_place(entering->book,
                      subject_code(entering->subject, edge->site_module, edge->site),
                      plain_context(entering, edge->caller, edge->site_module, edge->site));
}

static uint32_t context_of(struct entering *entering, const struct log_node *node)
{
    const struct image *image = entering->subject->image;
    const struct log_edge *edge = &image->edges.items[image->contexts.items[node->context].edge];
    if (entering->lexicon->settings->rules == RULES_CACHEGRIND)
        return book_context(entering->book, (struct book_context){.part = entering->part});
    if (edge->role != EDGE_STUB)
        return plain_context(entering, node->context, node->module, node->address);
    const uint32_t site = site_of(entering, edge);
    struct book_context skipped = *book_context_of(entering->book, site);
    skipped.site = site;
    return book_context(entering->book, skipped);
}

/* Valgrind has a stub of its own for ending a signal handler, and does not count it. */
static bool ends_signal_handler(const struct block_source *block)
{
    static const uint8_t stub[] = {0x48, 0xc7, 0xc0, 15, 0, 0, 0, 0x0f, 0x05};
    size_t size = 0;
    const uint8_t *bytes =
        block->code.binary && block->count == 2 && block->lengths[0] == 7
            ? binary_bytes(block->code.binary, block->code.address - block->code.bias, &size)
            : NULL;
    return size >= sizeof stub && memcmp(bytes, stub, sizeof stub) == 0;
}

/* Returns the instance, or 0. */
static uint32_t add_run(struct entering *entering, const struct harvest_run *run)
{
    struct block_source source;
    if (!subject_block(entering->subject, run->node, &source) || ends_signal_handler(&source))
        return 0;
    source.count = run->completed;
    source.instructions = NULL;
    const uint32_t block = book_block(entering->book, &source, RULES_CALLGRIND);
    const uint32_t instance =
        book_instance(entering->book, block,
                      context_of(entering, &entering->subject->image->nodes.items[run->node].is));
    entering->book->instances.items[instance].runs += run->count;
    return instance;
}

static void add_call(struct entering *entering, const struct harvest_call *call, bool collecting)
{
    const struct log_edge *edge = &entering->subject->image->edges.items[call->edge];
    if (edge->role == EDGE_STUB || !edge->site || !(call->count || call->inclusive))
        return;
    const uint32_t site = site_of(entering, edge);
    const uint32_t target = book_place(
        entering->book, subject_code(entering->subject, edge->target_module, edge->target),
        activation(entering, edge->target_module, edge->target, edge->level != LEVEL_OUTERMOST));
    const uint32_t arc = book_arc(entering->book, site, target);
    entering->book->arcs.items[arc].calls += call->count;
    book_arc_sums(entering->book, arc)[COLUMN_IR] += collecting ? call->inclusive : 0;
}

uint32_t counted_add(const struct subject *subject, struct lexicon *lexicon,
                     struct counted_thread thread, const struct harvest *harvest)
{
    struct entering entering = {subject, lexicon, replay_book(subject->replay),
                                .part = thread.part};
    uint64_t instructions = 0, blocks = 0;
    uint32_t requester = 0;
    vec_for_each (run, &harvest->runs) {
        const struct image_node *node = &subject->image->nodes.items[run->node];
        uint64_t end = node->is.address;
        for (unsigned i = 0; thread.request_end && i < run->completed; i++)
            end += subject->image->lengths.items[node->lengths + i];
        const bool requests = end == thread.request_end;
        struct harvest_run counted = *run;
        counted.count = thread.collecting ? run->count : 0;
        const uint32_t instance = counted.count || requests ? add_run(&entering, &counted) : 0;
        requester = requests ? instance : requester;
        instructions += instance ? counted.count * run->completed : 0;
        blocks += run->count;
    }
    vec_for_each (call, &harvest->calls) {
        if (lexicon->settings->rules != RULES_CALLGRIND)
            break;
        add_call(&entering, call, thread.collecting);
        if (thread.collecting && subject->image->edges.items[call->edge].role == EDGE_SIGNAL)
            instructions -= LESSER(instructions, (uint64_t)call->inclusive);
    }
    replay_add_counted(subject->replay, thread.part, instructions, blocks);
    vec_free(&entering.contexts);
    row_index_free(&entering.index);
    return requester;
}
