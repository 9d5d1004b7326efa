/* listing.c - disassembles a function and sets the profile's measurements beside it. */
#include "report/listing.h"

#include "base/macros.h"

static int compare_measures(const void *first, const void *second)
{
    const struct measure *a = first, *b = second;
    if (a->function != b->function)
        return ORDER(a->function, b->function);
    if (a->address != b->address)
        return ORDER(a->address, b->address);
    return a->kind != b->kind ? ORDER(a->kind, b->kind) : ORDER(a->row, b->row);
}

static void add_measure(measure_index *index, const struct profile *profile, uint32_t location,
                        enum measure_kind kind, uint32_t row)
{
    const struct profile_location *at = &profile->locations.items[location];
    if (location)
        vec_push(index, {at->address, at->function, location, kind, row});
}

measure_index measures_of_profile(const struct profile *profile, const bool *parts)
{
    measure_index index = {0};
    for (uint32_t i = 0; i < profile->costs.count; i++)
        if (part_is_chosen(parts, profile->costs.items[i].part))
            add_measure(&index, profile, profile->costs.items[i].location, MEASURE_COST, i);
    for (uint32_t i = 0; i < profile->calls.count; i++)
        if (part_is_chosen(parts, profile->calls.items[i].part))
            add_measure(&index, profile, profile->calls.items[i].site, MEASURE_CALL, i);
    for (uint32_t i = 0; i < profile->jumps.count; i++)
        if (part_is_chosen(parts, profile->jumps.items[i].part))
            add_measure(&index, profile, profile->jumps.items[i].site, MEASURE_JUMP, i);
    vec_sort(&index, compare_measures);
    return index;
}

const struct measure *measures_of_function(const measure_index *index, uint32_t function,
                                           size_t *count)
{
    size_t low = 0, high = index->count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (index->items[middle].function < function)
            low = middle + 1;
        else
            high = middle;
    }
    while (high < index->count && index->items[high].function == function)
        high++;
    *count = high - low;
    return *count ? &index->items[low] : NULL;
}

struct lister {
    struct listing listing;
    struct binary *binary; /* NULL if its code cannot be decoded. */
    enum disasm_mode mode;
    enum disasm_syntax syntax;
    const struct measure *next, *end; /* The measurements not yet listed. */
};

/* Returns the address of the instruction that follows. */
static uint64_t list_instruction(struct lister *lister, uint64_t address)
{
    struct listed_instruction item = {.address = address, .measures = lister->next};
    for (; lister->next < lister->end && lister->next->address == address; lister->next++)
        item.measure_count++;
    size_t size = 0;
    const uint8_t *bytes = lister->binary ? binary_bytes(lister->binary, address, &size) : NULL;
    char text[DISASM_TEXT_SIZE];
    if (bytes && disasm_decode(lister->mode, bytes, size, address, &item.decoded) &&
        disasm_text(lister->mode, lister->syntax, bytes, size, address, text))
        item.text = xstrdup(text);
    else
        item.decoded = (struct instruction){0};
    /* A sampled stack gives a call by its last byte, the one before the return address. */
    for (; lister->next < lister->end && lister->next->kind == MEASURE_CALL &&
           lister->next->address < address + item.decoded.length;
         lister->next++)
        item.measure_count++;
    if (item.text || item.measure_count)
        vec_push(&lister->listing.instructions, item);
    return address + GREATER(item.decoded.length, 1);
}

/* What ran is surely an instruction, so decoding falls back in step there after data or padding. */
static void list_range(struct lister *lister, uint64_t address, uint64_t end)
{
    while (address < end) {
        address = list_instruction(lister, address);
        if (lister->next < lister->end)
            address = LESSER(address, lister->next->address);
    }
}

struct listing listing_of_function(const measure_index *index, uint32_t function,
                                   struct binary *binary, enum disasm_syntax syntax)
{
    size_t count;
    struct lister lister = {.syntax = syntax,
                            .next = measures_of_function(index, function, &count)};
    if (!count)
        return lister.listing;
    lister.end = lister.next + count;
    if (binary && disasm_mode_of(binary_layout(binary)->machine, &lister.mode))
        lister.binary = binary;
    while (lister.next < lister.end && !lister.next->address)
        lister.next++;
    while (lister.next < lister.end) {
        const uint64_t address = lister.next->address;
        const struct binary_function *code =
            lister.binary ? binary_function_at(lister.binary, address) : NULL;
        if (code && code->size <= LISTING_MAX_FUNCTION_BYTES && code->start + code->size > address)
            list_range(&lister, code->start, code->start + code->size);
        else
            list_instruction(&lister, address);
    }
    return lister.listing;
}

void listing_free(struct listing *listing)
{
    vec_for_each (item, &listing->instructions)
        free(item->text);
    vec_free(&listing->instructions);
}

static int compare_address(const void *address, const void *item)
{
    return ORDER(*(const uint64_t *)address, ((const struct listed_instruction *)item)->address);
}

const struct listed_instruction *listing_find(const struct listing *listing, uint64_t address)
{
    if (!listing->instructions.count)
        return NULL;
    return bsearch(&address, listing->instructions.items, listing->instructions.count,
                   sizeof *listing->instructions.items, compare_address);
}
