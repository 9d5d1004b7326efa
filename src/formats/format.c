/* format.c - picks the reader for an input by its content, and saves through a writer. */
#include "formats/format.h"

#include "base/output.h"
#include "formats/lines.h"
#include "profile/merge.h"

#define ENTRY(name) extern const struct reader reader_##name;
#include <readers.inc>
#undef ENTRY
#define ENTRY(name) extern const struct writer writer_##name;
#include <writers.inc>
#undef ENTRY

const struct reader *const format_readers[] = {
#define ENTRY(name) &reader_##name,
#include <readers.inc>
#undef ENTRY
    NULL,
};

const struct writer *const format_writers[] = {
#define ENTRY(name) &writer_##name,
#include <writers.inc>
#undef ENTRY
    NULL,
};

static const struct reader *choose_reader(const struct input *input)
{
    const struct reader *fallback = NULL;
    for (const struct reader *const *reader = format_readers; *reader; reader++) {
        const enum recognition answer = (*reader)->recognise(input);
        if (answer == SURELY_THIS_FORMAT)
            return *reader;
        if (answer == MAYBE_THIS_FORMAT && !fallback)
            fallback = *reader;
    }
    return fallback;
}

/* Says what is known of an input that no reader wants. */
static void explain_unknown(const struct input *input, struct error *err)
{
    struct error unreadable;
    struct lines lines = lines_of(input, &unreadable);
    struct span start = lines.rest, line;
    const char *cause = "not a profile in any format that quern reads";
    if (input->is_directory) {
        cause = "a directory that holds no OProfile samples";
    } else if (span_take(&start, "\xff\xfe") || span_take(&start, "\xfe\xff")) {
        cause = "the text is in UTF-16; save it as UTF-8";
    } else if (span_take(&start, "\177ELF")) {
        cause = "a program, not a profile";
    } else if (!lines_next(&lines, &line)) {
        if (!lines.failed) {
            cause = "the file is empty";
        } else if (!memchr(start.at, 0, LESSER(span_length(start), (size_t)LINES_MAX_LENGTH))) {
            *err = unreadable;
            return;
        }
    }
    error_set(err, "%s: %s", input->path, cause);
}

struct profile *format_read(const struct input *input, const struct read_options *options,
                            struct error *err)
{
    const struct reader *reader = choose_reader(input);
    if (!reader) {
        explain_unknown(input, err);
        return NULL;
    }
    struct profile *profile = profile_new();
    if (reader->read(input, options ? options : &(struct read_options){0}, profile, err)) {
        if (!profile->overflowed)
            return profile;
        error_set(err, "%s: the costs add up to more than 64 bits can hold", input->path);
    }
    profile_free(profile);
    return NULL;
}

static struct profile *load_one(const char *path, const struct read_options *options,
                                struct error *err)
{
    struct input input;
    if (!input_open(&input, path, err))
        return NULL;
    struct profile *profile = format_read(&input, options, err);
    input_close(&input);
    return profile;
}

struct profile *format_load(const char *const *paths, size_t count,
                            const struct read_options *options, struct error *err)
{
    if (count == 1)
        return load_one(paths[0], options, err);
    struct merger *merger = merger_new();
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        struct profile *next = load_one(paths[i], options, err);
        ok = next &&
             (merger_add(merger, next, err) || error_set(err, "%s: %s", paths[i], err->text));
        profile_free(next);
    }
    struct profile *sum = merger_finish(merger);
    if (ok)
        return sum;
    profile_free(sum);
    return NULL;
}

const struct writer *format_find_writer(const char *name)
{
    const struct writer *const *writer = format_writers;
    while (*writer && strcmp((*writer)->name, name) != 0)
        writer++;
    return *writer;
}

bool format_save(const struct profile *profile, const struct writer *writer,
                 const struct write_options *options, const char *path, struct error *err)
{
    struct output out;
    if (!output_open(&out, path, err))
        return false;
    if (writer->write(profile, options ? options : &(struct write_options){0}, out.stream, err))
        return output_commit(&out, err);
    output_abandon(&out);
    return false;
}
