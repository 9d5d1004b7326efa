/* source.h - the source lines and inlined functions of a binary, from DWARF.
 *
 * The rules of binary.h apply. A compilation unit is read when an address first falls into it.
 * Strings are never NULL, and empty if unknown. */
#pragma once

#include "symbols/binary.h"

/* A function, or one inlined copy of a function. */
struct source_scope {
    const struct source_scope *parent; /* What it was inlined into; NULL for a real function. */
    const char *symbol;                /* Mangled, if the language mangles. */
    const char *file;                  /* Where it is defined. */
    const char *call_file;             /* Where it was inlined. */
    uint32_t line, call_line;
    uint64_t entry; /* The address at which it is entered. */
};

struct source_position {
    const char *file;
    uint32_t line;
    const struct source_scope *scope; /* The innermost, or NULL. */
    uint64_t end;                     /* The same answer holds up to this address. */
};

/* To find the ranges of an inlined copy, step from `end` to `end` and compare scopes. */
struct source_position binary_source_at(struct binary *binary, uint64_t address);

/* The path as the compiler wrote it, "." and ".." included, of a `file` that came from here. */
const char *source_file_as_spelt(const char *file);
