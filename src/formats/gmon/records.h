/* records.h - the records of a gmon.out file, taken apart and put together. */
#pragma once

#include "formats/format.h"
#include "formats/words.h"
#include "symbols/binary.h"

#define GMON_MAGIC "gmon"
#define GMON_SECONDS "seconds"

enum { GMON_DIMENSION_SIZE = 15, GMON_MAX_BIN = UINT16_MAX };

/* A count is worth 1/`rate` of the dimension. */
struct gmon_scale {
    uint32_t rate;
    char dimension[GMON_DIMENSION_SIZE + 1];
    char abbreviation;
};

struct gmon_histogram {
    uint64_t low, high; /* `high` is past the end. */
    uint32_t bin_count;
    struct gmon_scale scale;
    const uint8_t *bins; /* When read: 16-bit counts, inside the input. */
};

struct gmon_arc {
    uint64_t from, to, count;
};

struct gmon_block {
    uint64_t address, count;
};

struct gmon_records {
    struct word_format words;
    VEC(struct gmon_histogram) histograms;
    VEC(struct gmon_arc) arcs;
    VEC(struct gmon_block) blocks;
};

/* The file does not state its address width, so this is the one with which its records fit;
 * `likely_width` if both do. On failure nothing is left to free. */
bool gmon_parse(const struct input *input, unsigned likely_width, struct gmon_records *records,
                struct error *err);
void gmon_records_free(struct gmon_records *records);

struct gmon_output {
    FILE *stream;
    struct word_format words;
};

/* gprof takes the form of a file from the program that it describes. */
static inline struct word_format gmon_words_of(const struct binary *program)
{
    const struct binary_layout *layout = binary_layout(program);
    return (struct word_format){layout->address_size, layout->big_endian};
}

void gmon_put_header(const struct gmon_output *out);
/* Follow this with one gmon_put_bin() for each bin. */
void gmon_put_histogram(const struct gmon_output *out, const struct gmon_histogram *histogram);
void gmon_put_bin(const struct gmon_output *out, uint16_t count);
/* The count is cut to 32 bits. */
void gmon_put_arc(const struct gmon_output *out, struct gmon_arc arc);

/* The bytes of a record, tag included. */
static inline uint64_t gmon_histogram_size(struct word_format words, uint64_t bin_count)
{
    return 1 + 2 * words.width + 4 + 4 + GMON_DIMENSION_SIZE + 1 + 2 * bin_count;
}

static inline uint64_t gmon_arc_size(struct word_format words)
{
    return 1 + 2 * words.width + 4;
}
