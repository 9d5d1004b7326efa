/* write_folded.c - writes one event as folded stacks, sorted by name. */
#include <inttypes.h>
#include <string.h>

#include "base/escape.h"
#include "base/macros.h"
#include "formats/flame.h"
#include "formats/folded/precision.h"

/* The format has no escapes, so a semicolon in a name turns into a colon. */
static char *frame_text(const char *name)
{
    char *text = escape_terminal(name);
    for (char *at = text; (at = strchr(at, ';'));)
        *at = ':';
    return text;
}

static const struct folded_precision *precision_of(const char *event)
{
    for (size_t i = 1; i < COUNT_OF(folded_precisions); i++)
        if (strcmp(folded_precisions[i].event, event) == 0)
            return &folded_precisions[i];
    return folded_precisions;
}

static void write_frames(const struct profile *profile, const struct flame *flame, FILE *out)
{
    const struct folded_precision *precision =
        precision_of(profile->events.items[flame->event].name);
    char **texts = xcalloc(profile->functions.count, sizeof *texts);
    VEC(char) line = {0};
    size_t *lengths = xcalloc(flame->frames.count + 1, sizeof *lengths); /* Of `line`, by depth. */
    vec_for_each (frame, &flame->frames) {
        if (!texts[frame->function])
            texts[frame->function] = frame_text(frame->name);
        const size_t start = lengths[frame->depth], length = strlen(texts[frame->function]);
        vec_resize(&line, start + length + 1);
        memcpy(line.items + start, texts[frame->function], length);
        line.items[start + length] = ';';
        lengths[frame->depth + 1] = line.count;
        if (frame->self == 0)
            continue;
        if (flame->estimated)
            fputs(FLAME_ESTIMATE_FRAME ";", out);
        fwrite(line.items, 1, line.count - 1, out);
        fprintf(out, " %" PRIu64, frame->self / precision->per_sample);
        if (precision->decimals)
            fprintf(out, ".%0*" PRIu64, precision->decimals, frame->self % precision->per_sample);
        fputc('\n', out);
    }
    for (size_t id = 0; id < profile->functions.count; id++)
        free(texts[id]);
    free(texts);
    free(lengths);
    vec_free(&line);
}

static bool write_folded(const struct profile *profile, const struct write_options *options,
                         FILE *out, struct error *err)
{
    struct flame flame;
    if (!flame_build(&flame, profile, options, err))
        return false;
    write_frames(profile, &flame, out);
    vec_free(&flame.frames);
    return true;
}

const struct writer writer_folded = {"folded", write_folded};
