/* names.c - spells each address once. */
#include "trace/bts_trace/names.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/escape.h"
#include "symbols/source.h"

enum { LONGEST_TEXT = 255 };

static const struct {
    uint32_t first, last;
    const char *prefix;
} ranges[BTS_RANGES] = {
    /* The original's later revisions start at 0x08000000, where 32-bit programs lie. Its earlier
     * start also gives names to 64-bit programs. */
    [BTS_USER] = {0, 0xbfffffff, "User:"},
    [BTS_KERNEL] = {0xc0000000, 0xf67fffff, ""},
    [BTS_XEN] = {0xf6800000, 0xffffffff, "Xen:"},
};

static const char *keep(struct bts_names *names, const char *text)
{
    char *safe = escape_terminal(text);
    const char *kept = string_pool_add(&names->strings, safe, strlen(safe));
    free(safe);
    return kept;
}

static char *with_offset(const char *name, uint64_t address, uint64_t start)
{
    return address == start ? xstrdup(name)
                            : xasprintf("%s%+" PRId64, name, (int64_t)(address - start));
}

static bool lies_within(const struct source_scope *scope, const struct source_scope *outer)
{
    while (scope && scope != outer)
        scope = scope->parent;
    return scope != NULL;
}

/* Where the stretch of an inlined body that starts at `address` ends. */
static uint64_t end_of_body(struct binary *binary, const struct source_scope *body,
                            uint64_t address)
{
    for (;;) {
        const struct source_position position = binary_source_at(binary, address);
        if (!lies_within(position.scope, body) || position.end <= address)
            return address;
        address = position.end;
    }
}

static void describe(struct bts_names *names, struct binary *binary, const char *prefix,
                     struct bts_name *name, char text[LONGEST_TEXT + 1])
{
    const uint32_t address = name->address;
    const struct binary_function *function = binary_function_at(binary, address);
    if (!function || !function->symbol)
        return;
    const uint64_t start = function->start - function->resumed_after;
    const struct source_scope *scope = binary_source_at(binary, address).scope;
    const struct source_scope *body = scope && scope->parent ? scope : NULL;
    if (address == start) {
        name->started = keep(names, function->symbol);
        name->end = start + function->size;
    } else if (body && body->entry == address) {
        name->started = keep(names, body->symbol);
        name->started_is_inlined = true;
        name->end = end_of_body(binary, body, address);
    }

    char *outer = with_offset(function->symbol, address, start);
    char *inner =
        body && names->show_inlined ? with_offset(body->symbol, address, body->entry) : NULL;
    const size_t used = strlen(text);
    if (inner)
        snprintf(text + used, LONGEST_TEXT + 1 - used, " <%s%s @ %s%s>", prefix, inner, prefix,
                 outer);
    else
        snprintf(text + used, LONGEST_TEXT + 1 - used, " <%s%s>", prefix, outer);
    free(outer);
    free(inner);
}

struct bts_name bts_names_look_up(struct bts_names *names, uint32_t address)
{
    const uint32_t row = vec_find(&names->known, &names->index, &address);
    if (row != INTERN_MISSING)
        return names->known.items[row];
    struct bts_name name = {.address = address};
    char text[LONGEST_TEXT + 1];
    snprintf(text, sizeof text, "0x%08" PRIx32, address);
    for (enum bts_range range = 0; range < BTS_RANGES; range++)
        if (names->binaries[range] && address >= ranges[range].first &&
            address <= ranges[range].last)
            describe(names, names->binaries[range], ranges[range].prefix, &name, text);
    name.text = keep(names, text);
    vec_push(&names->known, name);
    return name;
}

void bts_names_free(struct bts_names *names)
{
    for (enum bts_range range = 0; range < BTS_RANGES; range++)
        binary_close(names->binaries[range]);
    vec_free(&names->known);
    row_index_free(&names->index);
    string_pool_free(&names->strings);
}
