/* arrows.h - draws the jumps of a listing in lanes beside it. Private to this folder. */
#pragma once

#include "report/listing.h"

/* Jumps that are longer, or find no free lane, show only their target's address. */
enum { ARROW_LANES = 6, ARROW_LONGEST = 400 };

/* Per instruction. Bit 0 is the lane nearest to the text. */
struct arrow_row {
    uint8_t ends;    /* Lanes whose arrow starts or stops here. */
    uint8_t onwards; /* Lanes that go on to the next instruction. */
    bool is_target;
};

struct arrows {
    struct arrow_row *rows; /* The caller frees them. */
    int lanes;              /* How many are in use. */
};

struct arrow_text {
    char text[ARROW_LANES + 3];
};

/* Lays out the direct jumps from the instructions that `drawn` marks. */
struct arrows arrows_of(const struct listing *listing, const bool *drawn);

/* The lanes beside an instruction, and beside a row between it and the one before. */
struct arrow_text arrows_at(const struct arrows *arrows, size_t row);
struct arrow_text arrows_before(const struct arrows *arrows, size_t row);
