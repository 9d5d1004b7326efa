/* records.c - the layout of gmon.out: a header, then tagged records with no padding or length. */
#include "formats/gmon/records.h"

#include <string.h>

enum { VERSION = 1, SPARE_SIZE = 12, HEADER_SIZE = 8 + SPARE_SIZE };
enum { TAG_HISTOGRAM, TAG_ARC, TAG_BLOCKS };

struct parser {
    const struct input *input;
    struct gmon_records records;
    size_t record, at; /* Offsets: of the current tag, and of the first byte not yet trusted. */
    struct error err;
};

static uint64_t take(struct parser *in, unsigned width)
{
    in->at += width;
    return word_load(in->input->data + in->at - width, width, in->records.words.big_endian);
}

static bool expect_size(struct parser *in, uint64_t size, const char *what)
{
    const size_t left = in->input->size - in->record;
    return size <= left ||
           error_at_offset(&in->err, in->input->path, in->record,
                           "the file is cut off: %s needs %llu bytes, but %zu are left", what,
                           (unsigned long long)size, left);
}

static bool parse_histogram(struct parser *in)
{
    const struct word_format words = in->records.words;
    if (!expect_size(in, gmon_histogram_size(words, 0), "a histogram"))
        return false;
    struct gmon_histogram histogram = {0};
    histogram.low = take(in, words.width);
    histogram.high = take(in, words.width);
    histogram.bin_count = take(in, 4);
    histogram.scale.rate = take(in, 4);
    memcpy(histogram.scale.dimension, in->input->data + in->at, GMON_DIMENSION_SIZE);
    in->at += GMON_DIMENSION_SIZE;
    histogram.scale.abbreviation = (char)take(in, 1);
    histogram.bins = in->input->data + in->at;

    /* What a wrong address width makes of a histogram fails here, or has no dimension. */
    const bool backwards = histogram.high < histogram.low;
    if (backwards || !histogram.scale.dimension[0] ||
        histogram.bin_count > histogram.high - histogram.low)
        in->at = in->record;
    if (backwards)
        return error_at_offset(&in->err, in->input->path, in->record,
                               "a histogram ends before it starts");
    const uint64_t size = gmon_histogram_size(words, histogram.bin_count);
    if (!expect_size(in, size, "a histogram"))
        return false;
    in->at = in->record + size;
    vec_push(&in->records.histograms, histogram);
    return true;
}

static bool parse_arc(struct parser *in)
{
    if (!expect_size(in, gmon_arc_size(in->records.words), "an arc"))
        return false;
    const uint64_t from = take(in, in->records.words.width);
    const uint64_t to = take(in, in->records.words.width);
    vec_push(&in->records.arcs, {from, to, take(in, 4)});
    return true;
}

static bool parse_blocks(struct parser *in)
{
    const unsigned width = in->records.words.width;
    if (!expect_size(in, 1 + 4, "a list of blocks"))
        return false;
    const uint64_t count = take(in, 4);
    if (!expect_size(in, 1 + 4 + count * 2 * width, "a list of blocks"))
        return false;
    for (uint64_t i = 0; i < count; i++) {
        const uint64_t address = take(in, width);
        vec_push(&in->records.blocks, {address, take(in, width)});
    }
    return true;
}

static bool parse_record(struct parser *in)
{
    in->record = in->at;
    const unsigned tag = take(in, 1);
    switch (tag) {
    case TAG_HISTOGRAM:
        return parse_histogram(in);
    case TAG_ARC:
        return parse_arc(in);
    case TAG_BLOCKS:
        return parse_blocks(in);
    default:
        return error_at_offset(&in->err, in->input->path, in->record, "unknown record tag %u", tag);
    }
}

bool gmon_parse(const struct input *input, unsigned likely_width, struct gmon_records *records,
                struct error *err)
{
    if (input->size < HEADER_SIZE)
        return error_at_offset(err, input->path, input->size, "the file is cut off in its header");
    const bool big_endian = word_load(input->data + 4, 4, true) == VERSION;
    if (word_load(input->data + 4, 4, big_endian) != VERSION)
        return error_at_offset(err, input->path, 4, "unknown gmon.out version");

    size_t furthest = 0;
    for (unsigned attempt = 0; attempt < 2; attempt++) {
        const unsigned width = attempt == 0 ? likely_width : 4 + 8 - likely_width;
        struct parser in = {input, {.words = {width, big_endian}}, .at = HEADER_SIZE};
        bool ok = true;
        while (ok && in.at < input->size)
            ok = parse_record(&in);
        if (ok) {
            *records = in.records;
            return true;
        }
        if (in.at > furthest) {
            furthest = in.at;
            *err = in.err;
        }
        gmon_records_free(&in.records);
    }
    return false;
}

void gmon_records_free(struct gmon_records *records)
{
    vec_free(&records->histograms);
    vec_free(&records->arcs);
    vec_free(&records->blocks);
}

static void put(const struct gmon_output *out, uint64_t value, unsigned width)
{
    word_put(out->stream, value, width, out->words.big_endian);
}

void gmon_put_header(const struct gmon_output *out)
{
    static const char spare[SPARE_SIZE];
    fputs(GMON_MAGIC, out->stream);
    put(out, VERSION, 4);
    fwrite(spare, 1, sizeof spare, out->stream);
}

void gmon_put_histogram(const struct gmon_output *out, const struct gmon_histogram *histogram)
{
    put(out, TAG_HISTOGRAM, 1);
    put(out, histogram->low, out->words.width);
    put(out, histogram->high, out->words.width);
    put(out, histogram->bin_count, 4);
    put(out, histogram->scale.rate, 4);
    fwrite(histogram->scale.dimension, 1, GMON_DIMENSION_SIZE, out->stream);
    put(out, (uint8_t)histogram->scale.abbreviation, 1);
}

void gmon_put_bin(const struct gmon_output *out, uint16_t count)
{
    put(out, count, 2);
}

void gmon_put_arc(const struct gmon_output *out, struct gmon_arc arc)
{
    put(out, TAG_ARC, 1);
    put(out, arc.from, out->words.width);
    put(out, arc.to, out->words.width);
    put(out, arc.count, 4);
}
