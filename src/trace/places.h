/* places.h - what is known about the addresses of a trace, worked out once for each.
 *
 * Objects and places belong to the table and live as long as it does, so their memory follows the
 * amount of code that ran and not the length of the trace. Not thread-safe. */
#pragma once

#include "disasm/disasm.h"
#include "resolve/resolver.h"

struct places;

/* A program or library, wherever it is loaded. */
struct trace_object {
    const char *path;
    struct binary *binary; /* NULL if it is not at hand. */
    bool borrowed;
    struct resolver *resolver;
    struct places *places;
    enum { OBJECT_UNJUDGED, OBJECT_SHOWN, OBJECT_HIDDEN } verdict; /* Of the trace's filter. */
};

/* One run-time address within one loaded object. */
struct place {
    uint64_t address, bias;
    struct trace_object *object; /* Never NULL: unmapped addresses share one with an empty path. */
    uint32_t inlined; /* If not 0, the place stands for this step of inlining at the address. */

    uint64_t function; /* The run-time address at which its function starts; 0 if unknown. */
    bool in_stub;      /* In a PLT. */
    bool made_up;      /* Only its name is known, and `address` merely tells it from others. */
    struct instruction instruction; /* Length 0 if the code is not at hand. */
    struct {
        const char *text;
        size_t length;
    } label; /* The writer's spelling of it, once it has one. */

    /* Caches for the functions below. */
    bool located;
    struct profile_location location;
    struct place *next, *run_end;
    uint32_t run_length;
};

struct places *places_new(void) NEVER_NULL;
void places_free(struct places *places);

/* The profile that holds the names of all locations. */
struct profile *places_names(const struct places *places);

/* Adds an object, and takes over `binary`, which may be NULL. */
struct trace_object *places_add_object(struct places *places, const char *path,
                                       struct binary *binary) NEVER_NULL;
/* The same for a binary that stays the caller's, and outlives the table. */
struct trace_object *places_borrow_object(struct places *places, struct binary *binary) NEVER_NULL;
struct trace_object *places_no_object(const struct places *places) NEVER_NULL;

struct place *place_at(struct trace_object *object, uint64_t bias, uint64_t address) NEVER_NULL;

/* A place that another tool has named, in an object that is not at hand. `address` may be 0. */
struct place *place_named(struct trace_object *object, const char *symbol, uint64_t offset,
                          uint64_t address) NEVER_NULL;

/* The same address, standing for one step of the inlining there. */
struct place *place_inlined(struct place *place, uint32_t step) NEVER_NULL;

/* The instruction after one that is at hand. */
struct place *place_next(struct place *place) NEVER_NULL;

/* Reads debug information if need be. Code in no known function is named after its address. */
const struct profile_location *place_location(struct place *place) NEVER_NULL;
/* The name of the place's function, or of the inlined one that it stands for. */
const char *place_name(struct place *place) NEVER_NULL;

/* Gives the place a copy of `text` as its label. */
void place_set_label(struct place *place, const char *text);

/* Counts the instructions from `start` to `end`, both included, if control can flow there with no
 * branch taken. Otherwise, or if the code is not at hand, returns 0. */
uint32_t place_run_length(struct place *start, struct place *end);

static inline bool place_has_code(const struct place *place)
{
    return place->instruction.length > 0;
}

static inline bool place_starts_function(const struct place *place)
{
    return place->function && place->function == place->address;
}

static inline bool places_share_function(const struct place *a, const struct place *b)
{
    return a->function && a->function == b->function && a->object == b->object;
}
