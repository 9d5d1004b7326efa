/* listing.h - the instructions of one function, with their costs, calls and jumps. */
#pragma once

#include "disasm/disasm.h"
#include "profile/parts.h"
#include "symbols/binary.h"

/* Of a larger function, only the instructions that ran are listed. */
enum { LISTING_MAX_FUNCTION_BYTES = 1 << 20 };

enum measure_kind { MEASURE_COST, MEASURE_CALL, MEASURE_JUMP };

/* One row of the profile's `costs`, `calls` or `jumps`, filed under the place where it happened. */
struct measure {
    uint64_t address;
    uint32_t function, location;
    enum measure_kind kind;
    uint32_t row;
};

/* Sorted by function, address and kind. Release with vec_free(). */
typedef VEC(struct measure) measure_index;

/* `parts` is a choice, as in parts.h. */
measure_index measures_of_profile(const struct profile *profile, const bool *parts);
/* Those of one function. */
const struct measure *measures_of_function(const measure_index *index, uint32_t function,
                                           size_t *count);

struct listed_instruction {
    uint64_t address;
    char *text;                     /* NULL without a binary, or if the bytes are no instruction. */
    struct instruction decoded;     /* Zeroed likewise. */
    const struct measure *measures; /* In the index. None if it never ran. */
    size_t measure_count;
};

struct listing {
    VEC(struct listed_instruction) instructions; /* By address. Empty if the profile has none. */
};

/* `binary` may be NULL, and then only the addresses that ran are listed. */
struct listing listing_of_function(const measure_index *index, uint32_t function,
                                   struct binary *binary, enum disasm_syntax syntax);
void listing_free(struct listing *listing);

/* The instruction that starts at `address`, or NULL. */
const struct listed_instruction *listing_find(const struct listing *listing, uint64_t address);
