/* names.h - addresses as bts_trace sees them: 32 bits, in three fixed ranges, with no load bias. */
#pragma once

#include "base/intern.h"
#include "symbols/binary.h"

enum bts_range { BTS_USER, BTS_KERNEL, BTS_XEN, BTS_RANGES };

/* Set the first two members and zero the rest. */
struct bts_names {
    struct binary *binaries[BTS_RANGES]; /* Each may be NULL. */
    bool show_inlined;
    VEC(struct bts_name) known;
    struct row_index index;
    struct string_pool strings;
};

struct bts_name {
    uint32_t address;
    const char *text; /* How it is printed. Strings live as long as the names do. */

    /* The function or inlined body that starts at the address, or NULL. */
    const char *started;
    bool started_is_inlined;
    uint64_t end; /* Of what starts here; 0 if unknown. */
};

struct bts_name bts_names_look_up(struct bts_names *names, uint32_t address);

void bts_names_free(struct bts_names *names); /* Closes the binaries too. */
