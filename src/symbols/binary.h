/* binary.h - one ELF file: its functions, segments and source positions.
 *
 * Addresses are link addresses, before any load bias. Everything returned belongs to the binary
 * and lives until it is closed. One thread at a time may use a binary; different binaries are
 * independent. Damaged symbols or debug information cost names and lines, never a failure. */
#pragma once

#include <stddef.h>

#include "base/error.h"

struct binary;

enum binary_function_kind {
    BINARY_NAMED,     /* From a symbol table. */
    BINARY_UNNAMED,   /* Stripped code, known from .eh_frame, the entry point or a section. */
    BINARY_PLT,       /* A whole .plt section. */
    BINARY_PLT_OTHER, /* A whole .plt.got, .plt.sec or .iplt section. */
};

struct binary_function {
    uint64_t start,
        size;           /* A symbol of size 0 reaches to the next function or its section's end. */
    const char *symbol; /* Mangled and without a version; NULL unless BINARY_NAMED. */
    enum binary_function_kind kind;
};

/* Each reads the headers only. `path` is copied. On failure they return NULL and fill `err`. */
struct binary *binary_open(const char *path, struct error *err);
/* Takes over `fd`, even on failure. `path` serves for names and to find debug files. */
struct binary *binary_open_fd(int fd, const char *path, struct error *err);
/* Copies an image, such as the vDSO. */
struct binary *binary_open_memory(const void *image, size_t size, const char *name,
                                  struct error *err);
void binary_close(struct binary *binary); /* Accepts NULL. */

const char *binary_path(const struct binary *binary);
const char *binary_build_id(const struct binary *binary); /* Lower-case hex, or empty. */

/* Finds the load bias of an executable mapping of file offset `offset` at `address`. */
bool binary_bias(const struct binary *binary, uint64_t address, uint64_t offset, uint64_t *bias);

/* All functions, sorted and not overlapping, with one name chosen among aliases. Reads symbol
 * tables and .eh_frame, but no DWARF. */
const struct binary_function *binary_functions(struct binary *binary, size_t *count);
/* The function that contains `address`, or NULL. */
const struct binary_function *binary_function_at(struct binary *binary, uint64_t address);

/* Does the slow, address-independent part of reading debug information ahead of need. */
void binary_prepare_source(struct binary *binary);
