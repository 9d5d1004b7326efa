/* source_unit.h - what is kept of one compilation unit: flat tables without pointers. */
#pragma once

#include <stdint.h>

#include "base/vec.h"

/* Rows of lines and spans hold up to the next row's address. Strings are offsets into `text`. */
struct unit_line {
    uint64_t address;
    uint32_t file, line;
};

struct unit_span {
    uint64_t address;
    uint64_t scope; /* Its index + 1, or 0. */
};

/* As struct source_scope. */
struct unit_scope {
    uint64_t entry;
    uint32_t parent; /* An earlier scope's index + 1, or 0. */
    uint32_t symbol, file, line, call_file, call_line;
};

struct source_unit {
    VEC(struct unit_line) lines;
    VEC(struct unit_span) spans;
    VEC(struct unit_scope) scopes;
    VEC(char) text; /* Starts with an empty string. */
};

static inline void source_unit_free(struct source_unit *unit)
{
    vec_free(&unit->lines);
    vec_free(&unit->spans);
    vec_free(&unit->scopes);
    vec_free(&unit->text);
}
