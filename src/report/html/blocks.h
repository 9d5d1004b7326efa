/* blocks.h - numbered pieces of JSON in a page, which the viewer unpacks when it needs them.
 *
 * Each is deflated and in base64, so no text of a profile ever meets the HTML parser. What they
 * hold is described in viewer/src/blocks.js. */
#pragma once

#include <stdint.h>
#include <stdio.h>

struct block_stream {
    FILE *out;
    uint64_t size; /* Of the page so far. */
    uint32_t last_number;
};

struct block {
    FILE *json;
    uint32_t number; /* From 1. */
    char *text;
    size_t length;
};

/* Several blocks can be open at once. An open one must not move. */
void block_open(struct block_stream *stream, struct block *block);
/* Returns its number. */
uint32_t block_close(struct block_stream *stream, struct block *block);

/* Returns the number of characters written. */
size_t base64_write(FILE *out, const void *bytes, size_t size);

/* What goes before item `index` of a JSON array or object. */
static inline const char *comma(size_t index)
{
    return index ? "," : "";
}
