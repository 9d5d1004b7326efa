/* harness.h - how quern follows and steers one kind of benchmark suite.
 *
 * A file harnesses/NAME.c defines `const struct harness harness_NAME`, and the build lists them. A
 * harness hooks the few functions by which its library names a benchmark, chooses a number of
 * iterations, and starts and stops its timer. Any of its members but the name may be NULL. */
#pragma once

#include "bench/bench.h"

enum hook_options {
    ON_ENTRY = HOOK_ENTRY,
    ON_RETURN = HOOK_RETURN,
    ON_BOTH = HOOK_ENTRY | HOOK_RETURN,
    IF_RECOGNISED = 1 << 8, /* The function is common, so it is hooked only for a known suite. */
    SIGNATURE = 1 << 9,     /* A program that has the function has this harness. */
    UNCOUNTED = 1 << 10,    /* Not a hook: what runs under the function is left out. */
};

struct harness_hook {
    int id; /* The harness's own. */
    unsigned options;
    const char *needle; /* A part of the symbol, which spares demangling all others. */
    const char *glob;   /* For the name, without a Rust name's first '<' and its last "::<...>". */
};

enum stop_register { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R14 = 14, REGISTERS = 16 };

/* A thread that stands at a hook or at a request. */
struct stop {
    struct bench *bench;
    struct suite *suite;
    const struct observed *at;
    const struct harness *harness;
    void *state; /* The harness's own for this image; zeroed at first. */
    bool returns;
    uint64_t registers[REGISTERS]; /* At a hook. */
};

struct harness {
    const char *name;
    const char *settings; /* What it sets for the runtime, as the profile records it. */
    const char *sign; /* The start of a string in its library, by which a stripped one is known. */
    const struct harness_hook *hooks; /* Ends with a zeroed row. */
    size_t state_size;
    bool resumes; /* After a crash, another run would leave out what has been dealt with. */

    /* Is called for every run, since a script may start any suite. */
    bool (*set_environment)(struct bench *bench, struct program *program, struct error *err);
    /* If this is set, a program must be recognised before it runs. Empties the program's words if
     * there is nothing to run. */
    bool (*prepare)(struct bench *bench, struct program *program, struct error *err);
    /* Is given each line of such a program's output. */
    void (*heard)(struct suite *suite, const char *line);
    void (*hooked)(struct stop *stop, int hook);
    void (*requested)(struct stop *stop, const struct client_request *request);
    /* As in struct marks. */
    char *(*name_function)(void *bench, const char *symbol);
    void (*free_state)(void *state);
};

extern const struct harness *const all_harnesses[]; /* Ends with NULL. */

/* Claims the image, in which from then on only timed code counts. False if another harness has. */
bool stop_drive(struct stop *stop);

/* Ends the run, for a suite that cannot be followed. */
void stop_give_up(struct stop *stop, const char *why);

/* Start or stop counting towards a benchmark, which may be NULL: in all threads; or in this one,
 * and in those that have no timers of their own. */
void stop_time_image(struct stop *stop, const struct benchmark *benchmark, bool on);
void stop_time_thread(struct stop *stop, const struct benchmark *benchmark, bool on);

/* The load bias of an ELF file in the stopped process. False if that has not mapped it. */
bool stop_bias(const struct stop *stop, const char *path, uint64_t *bias);
uint64_t stop_word(const struct stop *stop, uint64_t address); /* 0 if it cannot be read. */
/* Up to a NUL, and at most `size` or MOST_READ bytes. The caller frees the result. */
char *stop_text(const struct stop *stop, uint64_t address, size_t size) NEVER_NULL;
