/* places.c - the table of places, and the decoding of the code between them. */
#include "trace/places.h"

#include <string.h>

/* No compiler emits this many instructions without an unconditional branch. The limit keeps a
 * damaged trace from walking through a whole segment at every record. */
enum { LONGEST_RUN = 1 << 18 };

struct place_key {
    uint64_t address, bias, inlined;
    struct trace_object *object;
};

struct place_row {
    struct place_key key;
    struct place *place;
};

struct places {
    struct profile *names;
    VEC(struct trace_object *) objects; /* The first stands for no object. */
    VEC(struct place_row) rows;
    struct row_index index;
    struct string_pool labels;
};

struct places *places_new(void)
{
    struct places *places = xcalloc(1, sizeof *places);
    places->names = profile_new();
    places_add_object(places, "", NULL);
    return places;
}

void places_free(struct places *places)
{
    vec_for_each (row, &places->rows)
        free(row->place);
    vec_for_each (object, &places->objects) {
        resolver_free((*object)->resolver);
        if (!(*object)->borrowed)
            binary_close((*object)->binary);
        free(*object);
    }
    vec_free(&places->rows);
    vec_free(&places->objects);
    row_index_free(&places->index);
    string_pool_free(&places->labels);
    profile_free(places->names);
    free(places);
}

struct profile *places_names(const struct places *places)
{
    return places->names;
}

struct trace_object *places_add_object(struct places *places, const char *path,
                                       struct binary *binary)
{
    struct trace_object *object = xcalloc(1, sizeof *object);
    *object = (struct trace_object){
        .path = profile_string(places->names, path),
        .binary = binary,
        .resolver = resolver_new(places->names, binary, path),
        .places = places,
    };
    vec_push(&places->objects, object);
    return object;
}

struct trace_object *places_borrow_object(struct places *places, struct binary *binary)
{
    struct trace_object *object = places_add_object(places, binary_path(binary), binary);
    object->borrowed = true;
    return object;
}

struct trace_object *places_no_object(const struct places *places)
{
    return places->objects.items[0];
}

static void examine(struct place *place, struct binary *binary)
{
    const uint64_t link_address = place->address - place->bias;
    const struct binary_function *function = binary_function_at(binary, link_address);
    if (function) {
        place->function = function->start - function->resumed_after + place->bias;
        place->in_stub = function->kind == BINARY_PLT || function->kind == BINARY_PLT_OTHER;
    }
    size_t size;
    enum disasm_mode mode;
    const uint8_t *bytes = binary_bytes(binary, link_address, &size);
    if (!bytes || !disasm_mode_of(binary_layout(binary)->machine, &mode) ||
        !disasm_decode(mode, bytes, size, place->address, &place->instruction))
        place->instruction = (struct instruction){0};
}

static struct place *find_place(struct place_key key)
{
    struct places *places = key.object->places;
    const uint32_t row = vec_find(&places->rows, &places->index, &key);
    if (row != INTERN_MISSING)
        return places->rows.items[row].place;
    struct place *place = xcalloc(1, sizeof *place);
    *place = (struct place){
        .address = key.address, .bias = key.bias, .object = key.object, .inlined = key.inlined};
    if (key.object->binary)
        examine(place, key.object->binary);
    vec_push(&places->rows, (struct place_row){key, place});
    return place;
}

struct place *place_at(struct trace_object *object, uint64_t bias, uint64_t address)
{
    return find_place((struct place_key){address, bias, 0, object});
}

struct place *place_inlined(struct place *place, uint32_t step)
{
    return find_place((struct place_key){place->address, place->bias, step, place->object});
}

struct place *place_named(struct trace_object *object, const char *symbol, uint64_t offset,
                          uint64_t address)
{
    const uint32_t function =
        resolve_symbol(object->places->names, symbol,
                       (struct profile_function){.object = resolver_object(object->resolver)});
    struct place *place =
        place_at(object, 0, address ? address : ((uint64_t)function << 32) + offset);
    if (!place->located) {
        place->made_up = !address;
        place->function = place->address - offset;
        place->in_stub = strstr(symbol, "@plt") != NULL;
        place->location = (struct profile_location){.function = function};
        place->located = true;
    }
    return place;
}

struct place *place_next(struct place *place)
{
    if (!place->next)
        place->next =
            place_at(place->object, place->bias, place->address + place->instruction.length);
    return place->next;
}

const struct profile_location *place_location(struct place *place)
{
    if (!place->located) {
        const uint64_t link_address = place->address - place->bias;
        place->location = resolver_locate(place->object->resolver, link_address, link_address);
        place->located = true;
    }
    return &place->location;
}

const char *place_name(struct place *place)
{
    const struct profile *names = place->object->places->names;
    const uint32_t function = place->inlined ? names->inlines.items[place->inlined].function
                                             : place_location(place)->function;
    return names->functions.items[function].name;
}

void place_set_label(struct place *place, const char *text)
{
    place->label.length = strlen(text);
    place->label.text = string_pool_add(&place->object->places->labels, text, place->label.length);
}

/* Some recorders leave out a branch to the very next instruction, as an unbound PLT stub takes. */
static bool can_fall_through(const struct place *place, const struct place *end)
{
    const struct instruction *instruction = &place->instruction;
    const enum branch_kind kind = instruction->branch;
    if (kind == BRANCH_JUMP && instruction->indirect)
        return places_share_function(place, end);
    if (kind == BRANCH_JUMP || kind == BRANCH_CALL)
        return instruction->target == place->address + instruction->length;
    return place_has_code(place) && kind != BRANCH_RETURN && kind != BRANCH_SYSTEM_RETURN;
}

uint32_t place_run_length(struct place *start, struct place *end)
{
    if (start->run_end == end)
        return start->run_length;
    uint32_t length = 1;
    struct place *place = start;
    if (start->object == end->object)
        for (;
             place->address < end->address && can_fall_through(place, end) && length < LONGEST_RUN;
             length++)
            place = place_next(place);
    start->run_end = end;
    start->run_length = place == end ? length : 0;
    return start->run_length;
}
