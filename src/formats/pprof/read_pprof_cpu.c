/* read_pprof_cpu.c - reads the binary CPU profiles of gperftools and early Go. In machine words:
 *
 *     0 3 IS_JAVA MICROSECONDS 0     the header
 *     COUNT DEPTH ADDRESS...         each sample
 *     0 1 0                          the end, which text follows */
#include "formats/pprof/legacy.h"
#include "formats/stacks.h"
#include "formats/words.h"

enum { HEADER_WORDS = 5, JAVA_WORD = 2, PERIOD_WORD = 3 };

static uint64_t word_at(const struct input *input, struct word_format words, size_t index)
{
    return word_load(input->data + index * words.width, words.width, words.big_endian);
}

static bool find_words(const struct input *input, struct word_format *words)
{
    for (unsigned form = 0; form < 4; form++) {
        *words = (struct word_format){form < 2 ? 4 : 8, form % 2};
        if (input->size >= HEADER_WORDS * words->width && word_at(input, *words, 0) == 0 &&
            word_at(input, *words, 1) == HEADER_WORDS - 2 &&
            word_at(input, *words, JAVA_WORD) <= 1 && word_at(input, *words, 4) == 0)
            return true;
    }
    return false;
}

static enum recognition recognise(const struct input *input)
{
    return find_words(input, &(struct word_format){0}) ? SURELY_THIS_FORMAT : NOT_THIS_FORMAT;
}

/* Sets `end` to the offset of the text. */
static bool parse_samples(const struct input *input, struct word_format words,
                          struct legacy_profile *legacy, size_t *end, struct error *err)
{
    const size_t word_count = input->size / words.width;
    const __uint128_t period = (__uint128_t)word_at(input, words, PERIOD_WORD) * 1000;
    for (size_t at = HEADER_WORDS;;) {
        const size_t offset = at * words.width;
        if (word_count - at < 2)
            return error_at_offset(err, input->path, offset, "the file is cut off in its samples");
        const uint64_t count = word_at(input, words, at), depth = word_at(input, words, at + 1);
        at += 2;
        if (depth > STACKS_MAX_DEPTH)
            return error_at_offset(err, input->path, offset,
                                   "a stack is deeper than the limit of %d frames",
                                   STACKS_MAX_DEPTH);
        if (depth > word_count - at)
            return error_at_offset(err, input->path, offset, "the file is cut off in a stack");
        if (count == 0 && depth == 1 && word_at(input, words, at) == 0) {
            *end = (at + 1) * words.width;
            return true;
        }
        struct legacy_sample sample = {legacy->addresses.count, depth, {count}};
        if (__builtin_mul_overflow(count, period, &sample.values[1]))
            return error_at_offset(err, input->path, offset, "a sample's time passes 64 bits");
        for (uint64_t i = 0; i < depth; i++)
            vec_push(&legacy->addresses, word_at(input, words, at++));
        vec_push(&legacy->samples, sample);
    }
}

static bool read_cpu(const struct input *input, const struct read_options *options,
                     struct profile *profile, struct error *err)
{
    struct word_format words;
    if (!find_words(input, &words))
        return error_at_offset(err, input->path, 0, "not the header of a CPU profile");
    profile_add_event(profile, (struct profile_event){.name = "samples"});
    profile_add_event(profile, (struct profile_event){.name = "cpu", .unit = "nanoseconds"});
    struct legacy_profile legacy = {.exact_leaf = true,
                                    .is_java = word_at(input, words, JAVA_WORD)};
    size_t end = 0;
    bool ok = parse_samples(input, words, &legacy, &end, err);
    if (ok) {
        const struct input text = {input->path, input->data + end, .size = input->size - end};
        struct lines trailer = lines_of(&text, err);
        ok = legacy_finish(&legacy, &trailer, options, profile, err);
    }
    legacy_free(&legacy);
    return ok;
}

const struct reader reader_pprof_cpu = {"pprof_cpu", recognise, read_cpu};
