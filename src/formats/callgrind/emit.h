/* emit.h - writes Callgrind files in a chosen style, one part or several. */
#pragma once

#include <stdio.h>

#include "profile/parts.h"

/* The first four are Callgrind's options of the same names. */
struct callgrind_style {
    bool dump_instr, dump_line; /* At least one is set. */
    bool compress_strings, compress_pos;
    bool jumps;
    bool zero_calls;   /* Write `calls=0`, which callgrind_annotate misreads, rather than 1. */
    bool event_titles; /* Write `event:` lines. */

    /* Callgrind's rare options. The first two need a `block_at`. */
    bool dump_bb, dump_bbs;
    bool compress_mangled; /* Spell a name in a context with the ids of its functions. */
    bool plain_names;      /* Give contexts in `rec=` and `frfn=` lines instead. */
};

struct callgrind_block {
    uint64_t address, runs;
    uint32_t instructions;
};

/* What Callgrind's own files say, and a profile does not hold. */
struct callgrind_extras {
    const uint64_t *summary; /* By event. */
    struct callgrind_block (*block_at)(const void *context, const struct profile_location *place);
    const void *context;
};

struct callgrind_emitter;

struct callgrind_emitter *callgrind_emitter_new(const struct callgrind_style *style) NEVER_NULL;
void callgrind_emitter_free(struct callgrind_emitter *emitter); /* Accepts NULL. */

/* Writes from `positions:` to `totals:`; the caller has written the header lines before those.
 * `parts` is a choice, as in profile/parts.h, and what it takes in is summed. Ids given to names
 * carry over to the emitter's later parts, which may be of other profiles. `extras` may be NULL. */
void callgrind_emit_part(struct callgrind_emitter *emitter, FILE *out,
                         const struct profile *profile, const bool *parts,
                         const struct callgrind_extras *extras);

/* Writes "KEY VALUE" as one line, whatever the value holds. */
void callgrind_emit_header(FILE *out, const char *key, const char *value);
/* Writes the facts that have no header line of their own as `desc:` lines. */
void callgrind_emit_facts(FILE *out, const struct profile *profile);
/* Writes the `events:` line. */
void callgrind_emit_events(FILE *out, const struct profile *profile);
/* Writes "KEY" and a value per event as one line. */
void callgrind_emit_totals(FILE *out, const char *key, const uint64_t *totals, size_t count);
