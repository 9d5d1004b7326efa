/* emit.c - spells out the planned positions of a profile. Numbers are formatted by hand into a
 * buffer: a recording waits for this, and printf would take most of the time. */
#include "formats/callgrind/emit.h"

#include <assert.h>
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/escape.h"
#include "base/span.h"
#include "formats/callgrind/plan.h"
#include "profile/values.h"

enum { BUFFER_SIZE = 1 << 16, LONGEST_NUMBER_LINE = 32 * (PROFILE_MAX_EVENTS + 8) };
#define NO_ID UINT32_MAX

/* What makes a name need an id of its own. KCachegrind ties a function's id to the file and object
 * of its first use, so namesakes must not share one. Strings are the emitter's. */
struct name_key {
    const char *text, *file, *object;
    uint64_t address;
};

struct name_table {
    VEC(struct name_key) keys; /* The id is the index plus 1. */
    struct row_index index;
    size_t defined; /* Ids up to this one have been written with their text. */
};

/* Saves building a key each time a function is named. */
struct known_function {
    uint32_t context, id;
};

struct callgrind_emitter {
    struct callgrind_style style;
    struct string_pool strings;
    struct name_table objects, files, functions;

    FILE *out;
    const struct profile *profile;
    const struct callgrind_extras *extras;
    uint32_t *object_ids, *file_ids; /* By the profile's ids; 0 until used. */
    struct known_function *function_ids;
    uint32_t object, function_file; /* As last written. */
    struct profile_location last;   /* Likewise. */
    bool has_base;                  /* A position may be relative to `last`. */
    uint64_t block, recursion;      /* As last written. */
    const char *caller;             /* Likewise. */
    char *at;
    char buffer[BUFFER_SIZE + LONGEST_NUMBER_LINE];
};

static void flush(struct callgrind_emitter *emitter)
{
    fwrite(emitter->buffer, 1, (size_t)(emitter->at - emitter->buffer), emitter->out);
    emitter->at = emitter->buffer;
}

/* Afterwards there is room for a line of numbers. */
static void end_line(struct callgrind_emitter *emitter)
{
    *emitter->at++ = '\n';
    if (emitter->at - emitter->buffer >= BUFFER_SIZE)
        flush(emitter);
}

static inline char *put_number(char *at, uint64_t value, unsigned base)
{
    size_t length = 1;
    for (uint64_t rest = value; rest >= base; rest /= base)
        length++;
    for (size_t i = length; i-- > 0; value /= base)
        at[i] = "0123456789abcdef"[value % base];
    return at + length;
}

static const char *own_text(struct callgrind_emitter *emitter, const char *text)
{
    char *escaped = strpbrk(text, "\r\n") ? escape_terminal(text) : NULL;
    text = escaped ? escaped : text[strspn(text, " \t")] ? text : "???";
    text = string_pool_add(&emitter->strings, text, strlen(text));
    free(escaped);
    return text;
}

static uint32_t name_id(struct name_table *table, struct name_key key)
{
    const uint32_t found = vec_find(&table->keys, &table->index, &key);
    if (found != INTERN_MISSING)
        return found + 1;
    vec_push(&table->keys, key);
    return (uint32_t)table->keys.count;
}

static void put_name(struct callgrind_emitter *emitter, const char *key, struct name_table *table,
                     uint32_t id)
{
    const char *text = table->keys.items[id - 1].text;
    const bool is_new = id > table->defined, compress = emitter->style.compress_strings;
    table->defined = GREATER(table->defined, id);
    emitter->at = stpcpy(emitter->at, key);
    /* A name that looks like an id can only be written after one. */
    if (compress || (text[0] == '(' && isdigit((unsigned char)text[1]))) {
        *emitter->at++ = '(';
        emitter->at = stpcpy(put_number(emitter->at, id, 10), is_new || !compress ? ") " : ")");
    }
    const size_t length = is_new || !compress ? strlen(text) : 0;
    if (length < LONGEST_NUMBER_LINE / 2) {
        emitter->at = mempcpy(emitter->at, text, length);
    } else {
        flush(emitter);
        fputs(text, emitter->out);
    }
    end_line(emitter);
}

static void put_object(struct callgrind_emitter *emitter, const char *key, uint32_t object)
{
    uint32_t *id = &emitter->object_ids[object];
    if (!*id)
        *id = name_id(&emitter->objects,
                      (struct name_key){
                          .text = own_text(emitter, emitter->profile->objects.items[object].path)});
    put_name(emitter, key, &emitter->objects, *id);
}

static void put_file(struct callgrind_emitter *emitter, const char *key, uint32_t file)
{
    uint32_t *id = &emitter->file_ids[file];
    if (!*id)
        *id = name_id(
            &emitter->files,
            (struct name_key){.text = own_text(emitter, emitter->profile->files.items[file].path)});
    put_name(emitter, key, &emitter->files, *id);
}

/* Consumes the first name of a context's callers. */
static struct name_key take_caller(struct callgrind_emitter *emitter, struct span *callers)
{
    span_take(callers, "'");
    const struct span name = span_until(callers, '\'');
    char *text = xstrndup(name.at, span_length(name));
    const struct name_key key = {.text = own_text(emitter, text)};
    free(text);
    return key;
}

/* Appends "(ID)" to `name`. If the id is new, a line that starts with `key` defines it. */
static char *append_id(struct callgrind_emitter *emitter, const char *key, char *name,
                       struct name_key function)
{
    const uint32_t id = name_id(&emitter->functions, function);
    if (id > emitter->functions.defined)
        put_name(emitter, key, &emitter->functions, id);
    char *longer = xasprintf("%s%s(%" PRIu32 ")", name ? name : "", name ? "'" : "", id);
    free(name);
    return longer;
}

static char *spell_context(struct callgrind_emitter *emitter, const char *key,
                           struct name_key function, const struct profile_context *context)
{
    char level[24] = "";
    if (context->recursion)
        sprintf(level, "'%" PRIu64, value_sum(context->recursion, 1));
    if (!emitter->style.compress_mangled || !emitter->style.compress_strings)
        return xasprintf("%s%s%s", function.text, level, context->callers);
    char *first = append_id(emitter, key, NULL, function), *name = xasprintf("%s%s", first, level);
    free(first);
    for (struct span callers = span_of(context->callers); !span_is_empty(callers);)
        name = append_id(emitter, key, name, take_caller(emitter, &callers));
    return name;
}

static struct name_key function_key(struct callgrind_emitter *emitter, const char *key,
                                    const struct profile_location *location)
{
    const struct profile *profile = emitter->profile;
    const struct profile_function *function = &profile->functions.items[location->function];
    struct name_key name = {own_text(emitter, function->name),
                            own_text(emitter, profile->files.items[function->file].path),
                            own_text(emitter, profile->objects.items[function->object].path),
                            function->address};
    if (location->context && !emitter->style.plain_names) {
        char *full = spell_context(emitter, key, name, &profile->contexts.items[location->context]);
        name.text = own_text(emitter, full);
        free(full);
    }
    return name;
}

static void put_plain_context(struct callgrind_emitter *emitter, uint32_t id)
{
    const struct profile_context *context = &emitter->profile->contexts.items[id];
    if (context->recursion != emitter->recursion) {
        emitter->at = put_number(stpcpy(emitter->at, "rec="), context->recursion, 10);
        end_line(emitter);
    }
    struct span callers = span_of(*context->callers ? context->callers : "(spontaneous)");
    const struct name_key caller = take_caller(emitter, &callers);
    if (emitter->caller ? caller.text != emitter->caller : *context->callers) {
        put_name(emitter, "frfn=", &emitter->functions, name_id(&emitter->functions, caller));
        emitter->caller = caller.text;
    }
    emitter->recursion = context->recursion;
}

static void put_function(struct callgrind_emitter *emitter, const char *key,
                         const struct profile_location *location)
{
    struct known_function *known =
        &emitter->function_ids[2 * (size_t)location->function + (location->context != 0)];
    if (!known->id || known->context != location->context)
        *known = (struct known_function){
            location->context, name_id(&emitter->functions, function_key(emitter, key, location))};
    put_name(emitter, key, &emitter->functions, known->id);
}

static inline char *put_coordinate(char *at, uint64_t value, uint64_t base, bool relative, bool hex)
{
    enum { LONGEST_STEP = 1000 };
    const uint64_t step = value > base ? value - base : base - value;
    if (!relative || step >= LONGEST_STEP || value == 0)
        return hex ? put_number(stpcpy(at, "0x"), value, 16) : put_number(at, value, 10);
    *at++ = step == 0 ? '*' : value > base ? '+' : '-';
    return step ? put_number(at, step, 10) : at;
}

static struct callgrind_block block_at(const struct callgrind_emitter *emitter,
                                       const struct profile_location *location)
{
    assert(emitter->extras);
    return emitter->extras->block_at(emitter->extras->context, location);
}

static void put_block(struct callgrind_emitter *emitter, const struct profile_location *location)
{
    const struct callgrind_block block = block_at(emitter, location);
    if (block.address == emitter->block && emitter->has_base)
        return;
    emitter->block = block.address;
    emitter->at += sprintf(emitter->at, "bb=0x%" PRIx64 " %" PRIu32 " %" PRIu64, block.address,
                           block.instructions, block.runs);
    if (location->line != emitter->last.line || !emitter->has_base)
        emitter->at = put_number(stpcpy(emitter->at, "\nln="), location->line, 10);
    end_line(emitter);
}

static void put_position(struct callgrind_emitter *emitter, const struct profile_location *location)
{
    const struct callgrind_style *style = &emitter->style;
    const bool relative = style->compress_pos && emitter->has_base;
    char *at = emitter->at;
    if (style->dump_instr)
        at = put_coordinate(at, location->address, emitter->last.address, relative, true);
    if (style->dump_bb) {
        at = stpcpy(at, style->dump_instr ? " " : "");
        at = put_coordinate(at, block_at(emitter, location).address, 0, false, true);
    }
    if ((style->dump_instr || style->dump_bb) && style->dump_line)
        *at++ = ' ';
    if (style->dump_line)
        at = put_coordinate(at, location->line, emitter->last.line, relative, false);
    emitter->at = at;
}

/* `values` is NULL for the line after a jump. */
static void put_cost_line(struct callgrind_emitter *emitter,
                          const struct profile_location *location, const uint64_t *values)
{
    put_position(emitter, location);
    emitter->last = *location;
    emitter->has_base = true;
    size_t count = values ? emitter->profile->events.count : 0;
    while (count > 1 && values[count - 1] == 0)
        count--;
    char *at = emitter->at;
    for (size_t i = 0; i < count; i++) {
        *at++ = ' ';
        at = put_number(at, values[i], 10);
    }
    emitter->at = at;
    end_line(emitter);
}

/* Names the object, function and file of `location` where they change. */
static void move_to(struct callgrind_emitter *emitter, const struct profile_location *location)
{
    struct profile_location *last = &emitter->last;
    if (location->function != last->function || location->context != last->context) {
        const struct profile_function *function =
            &emitter->profile->functions.items[location->function];
        end_line(emitter);
        if (emitter->style.plain_names)
            put_plain_context(emitter, location->context);
        if (function->object != emitter->object)
            put_object(emitter, "ob=", function->object);
        if (function->file != emitter->function_file || function->file != last->file)
            put_file(emitter, "fl=", function->file);
        put_function(emitter, "fn=", location);
        emitter->object = function->object;
        emitter->function_file = last->file = function->file;
        emitter->has_base = false;
    }
    if (location->file != last->file)
        put_file(emitter, location->file == emitter->function_file ? "fe=" : "fi=", location->file);
    last->function = location->function;
    last->context = location->context;
    last->file = location->file;
}

static void put_call(struct callgrind_emitter *emitter, const struct planned_edge *call)
{
    const struct profile_function *callee =
        &emitter->profile->functions.items[call->target.function];
    if (callee->object != emitter->object)
        put_object(emitter, "cob=", callee->object);
    if (callee->file != emitter->last.file)
        put_file(emitter, "cfi=", callee->file);
    put_function(emitter, "cfn=", &call->target);
    const uint64_t count = call->count || emitter->style.zero_calls ? call->count : 1;
    emitter->at = put_number(stpcpy(emitter->at, "calls="), count, 10);
}

static void put_jump(struct callgrind_emitter *emitter, const struct planned_edge *jump)
{
    const struct profile_location *target = &jump->target, *site = &emitter->last;
    if (target->file != site->file)
        put_file(emitter, "jfi=", target->file);
    if (target->function != site->function || target->context != site->context)
        put_function(emitter, "jfn=", target);
    emitter->at = put_number(stpcpy(emitter->at, jump->kind == EDGE_JUMP ? "jump=" : "jcnd="),
                             jump->count, 10);
    if (jump->kind == EDGE_CONDITIONAL_JUMP)
        emitter->at = put_number(stpcpy(emitter->at, "/"), jump->executed, 10);
}

/* `jfn=` cannot name an object, and would tie the id of a function to the wrong one. */
static bool is_writable(const struct callgrind_emitter *emitter,
                        const struct profile_location *site, const struct planned_edge *edge)
{
    const struct profile_function *functions = emitter->profile->functions.items;
    return edge->kind == EDGE_CALL ||
           (emitter->style.jumps &&
            functions[edge->target.function].object == functions[site->function].object);
}

static void put_planned(struct callgrind_emitter *emitter, const struct planned_position *position)
{
    if (position->has_cost) {
        move_to(emitter, &position->location);
        if (emitter->style.dump_bbs)
            put_block(emitter, &position->location);
        put_cost_line(emitter, &position->location, position->values);
    }
    vec_for_each (edge, &position->edges) {
        if (!is_writable(emitter, &position->location, edge))
            continue;
        move_to(emitter, &position->location);
        (edge->kind == EDGE_CALL ? put_call : put_jump)(emitter, edge);
        *emitter->at++ = ' ';
        put_position(emitter, &edge->target);
        end_line(emitter);
        put_cost_line(emitter, &position->location, edge->kind == EDGE_CALL ? edge->values : NULL);
    }
}

static void put_body(struct callgrind_emitter *emitter, const bool *parts)
{
    const struct profile *profile = emitter->profile;
    emitter->object_ids = xcalloc(profile->objects.count, sizeof *emitter->object_ids);
    emitter->file_ids = xcalloc(profile->files.count, sizeof *emitter->file_ids);
    emitter->function_ids = xcalloc(2 * profile->functions.count, sizeof *emitter->function_ids);
    emitter->object = emitter->function_file = emitter->last.function = NO_ID;
    emitter->at = emitter->buffer;
    emitter->recursion = 0;
    emitter->caller = NULL;
    const struct callgrind_style *style = &emitter->style;
    struct plan *plan = plan_new(
        profile, parts, style->dump_instr || style->dump_bb || style->dump_bbs, style->dump_line);
    for (const struct planned_position *position; (position = plan_next(plan));)
        put_planned(emitter, position);
    end_line(emitter);
    flush(emitter);
    plan_free(plan);
    free(emitter->object_ids);
    free(emitter->file_ids);
    free(emitter->function_ids);
}

/* KCachegrind takes a title only for a name that could be an identifier. */
static void put_event_title(FILE *out, const struct profile_event *event)
{
    for (const char *at = event->name; *at; at++)
        if (!isalpha((unsigned char)*at) && *at != '_' &&
            (at == event->name || !isdigit((unsigned char)*at)))
            return;
    if (!*event->name || !*event->description)
        return;
    fprintf(out, "event: %s ", event->name);
    callgrind_emit_header(out, ":", event->description);
}

void callgrind_emit_part(struct callgrind_emitter *emitter, FILE *out,
                         const struct profile *profile, const bool *parts,
                         const struct callgrind_extras *extras)
{
    const struct callgrind_style *style = &emitter->style;
    const size_t width = profile->events.count;
    uint64_t totals[PROFILE_MAX_EVENTS] = {0};
    for (size_t i = 0; i < profile->costs.count; i++)
        if (part_is_chosen(parts, profile->costs.items[i].part))
            values_add(totals, profile_row(profile, &profile->cost_values, i), width);

    fprintf(out, "positions:%s%s%s\n", style->dump_instr ? " instr" : "",
            style->dump_bb ? " bb" : "", style->dump_line ? " line" : "");
    for (size_t i = 0; style->event_titles && i < width; i++)
        put_event_title(out, &profile->events.items[i]);
    callgrind_emit_events(out, profile);
    callgrind_emit_totals(out, "summary:", extras ? extras->summary : totals, width);
    emitter->out = out;
    emitter->profile = profile;
    emitter->extras = extras;
    put_body(emitter, parts);
    callgrind_emit_totals(out, "totals:", totals, width);
}

void callgrind_emit_header(FILE *out, const char *key, const char *value)
{
    fprintf(out, "%s ", key);
    escape_terminal_to(out, value);
    fputc('\n', out);
}

void callgrind_emit_facts(FILE *out, const struct profile *profile)
{
    vec_for_each (fact, &profile->facts) {
        if (strcmp(fact->key, "command") == 0 || strcmp(fact->key, "creator") == 0)
            continue;
        fputs("desc: ", out);
        escape_terminal_to(out, fact->key);
        callgrind_emit_header(out, ":", fact->value);
    }
}

void callgrind_emit_events(FILE *out, const struct profile *profile)
{
    fputs("events:", out);
    vec_for_each (event, &profile->events) {
        char *name = escape_terminal(*event->name ? event->name : "_");
        for (char *blank = name; (blank = strchr(blank, ' '));)
            *blank = '_';
        fprintf(out, " %s", name);
        free(name);
    }
    fputc('\n', out);
}

void callgrind_emit_totals(FILE *out, const char *key, const uint64_t *totals, size_t count)
{
    fputs(key, out);
    for (size_t i = 0; i < count; i++)
        fprintf(out, " %" PRIu64, totals[i]);
    fputc('\n', out);
}

struct callgrind_emitter *callgrind_emitter_new(const struct callgrind_style *style)
{
    struct callgrind_emitter *emitter = xcalloc(1, sizeof *emitter);
    emitter->style = *style;
    return emitter;
}

void callgrind_emitter_free(struct callgrind_emitter *emitter)
{
    if (!emitter)
        return;
    struct name_table *tables[] = {&emitter->objects, &emitter->files, &emitter->functions};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        vec_free(&tables[i]->keys);
        row_index_free(&tables[i]->index);
    }
    string_pool_free(&emitter->strings);
    free(emitter);
}
