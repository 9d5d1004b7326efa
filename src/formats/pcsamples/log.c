/* log.c - parses the forms that DynamoRIO's pc-sample log has had since 2009. */
#include "formats/pcsamples/log.h"

#include <inttypes.h>

enum { MAX_SUMMARY_LINES = 1000 };

/* "[#ID] @TAG w/ offs OFFSET" */
static bool parse_cache_place(struct span text, struct pcsample *sample)
{
    span_skip_blanks(&text);
    const bool numbered = span_take(&text, "#");
    if (numbered)
        sample->id = span_word(&text);
    if (!span_take(&text, "@"))
        return false;
    sample->tag_text = span_word(&text);
    if (!numbered)
        sample->id = sample->tag_text;
    struct span digits = sample->tag_text;
    return span_hex(&digits, &sample->tag) && span_is_empty(digits) && span_take(&text, "w/");
}

/* Consumes one entry, from after its "pc=". */
static bool parse_entry(struct lines *lines, struct span *line, struct pcsample *sample)
{
    struct span pc = span_word(line), hits = span_word(line);
    if (!span_hex(&pc, &sample->pc) || !span_is_empty(pc))
        return lines_error(lines, "expected an address after 'pc='");
    if (!span_take(&hits, "#=") || !span_decimal(&hits, &sample->hits) || !span_is_empty(hits))
        return lines_error(lines, "expected '#=' and a count that fits 64 bits");
    if (!span_equals(span_word(line), "in") || span_is_empty(*line))
        return lines_error(lines, "expected 'in' and a place");

    /* Before 2022 a sample in a trampoline lacked its line end. */
    const char *next = memmem(line->at, span_length(*line), "pc=0x", strlen("pc=0x"));
    sample->place = span_trim((struct span){line->at, next ? next : line->end});
    line->at = next ? next : line->end;

    struct span text = sample->place;
    if (span_take(&text, "trace")) {
        sample->kind = PCSAMPLE_TRACE;
    } else if (span_take(&text, "fragment")) {
        sample->kind = PCSAMPLE_FRAGMENT;
    } else {
        sample->kind = span_take(&text, "the app") ? PCSAMPLE_APP : PCSAMPLE_RUNTIME;
        return true;
    }
    return parse_cache_place(text, sample) ||
           lines_error(lines, "expected '@ADDRESS w/ offs' after 'trace' or 'fragment'");
}

static void parse_summary_line(struct span line, struct pcsample_log *log)
{
    if (span_take(&line, "ITIMER distribution (")) {
        log->states_hits = span_decimal(&line, &log->stated_hits);
    } else if (span_take(&line, "DynamoRIO library")) {
        span_until(&line, ':');
        span_skip_blanks(&line);
        span_hex(&line, &log->runtime_base);
    }
}

bool pcsample_log_parse(const struct input *input, struct pcsample_log *log, struct error *err)
{
    *log = (struct pcsample_log){0};
    struct lines lines = lines_of(input, err);
    const char *first = lines.rest.at;
    bool in_summary = true;
    for (struct span line; lines_next(&lines, &line);) {
        struct span start = line;
        in_summary &= !span_take(&start, "PC") && !span_take(&start, "pc=");
        if (in_summary) {
            if (log->summary.count == MAX_SUMMARY_LINES)
                return lines_error(&lines, "no results in the first %d lines", MAX_SUMMARY_LINES);
            parse_summary_line(line, log);
            while (line.at > first && is_blank(line.at[-1]))
                line.at--;
            vec_push(&log->summary, line);
            continue;
        }
        while (span_take(&line, "pc=")) {
            struct pcsample sample = {0};
            if (!parse_entry(&lines, &line, &sample))
                return false;
            if (__builtin_add_overflow(log->hits, sample.hits, &log->hits))
                return lines_error(&lines, "the hits add up to more than 64 bits can hold");
            vec_push(&log->samples, sample);
        }
    }
    log->line_count = lines.number;
    return !lines.failed;
}

bool pcsample_log_check(const struct pcsample_log *log, const char *path, struct error *err)
{
    if (!log->states_hits && log->samples.count == 0)
        return error_at(err, path, log->line_count, "the log is cut off before its results");
    return !log->states_hits || log->hits == log->stated_hits ||
           error_at(err, path, log->line_count,
                    "the log is cut off or damaged: it announces %" PRIu64 " hits but has %" PRIu64,
                    log->stated_hits, log->hits);
}

void pcsample_log_free(struct pcsample_log *log)
{
    vec_free(&log->summary);
    vec_free(&log->samples);
}

char *pcsample_label(const struct pcsample *sample)
{
    if (sample->kind > PCSAMPLE_FRAGMENT)
        return xstrndup(sample->place.at, span_length(sample->place));
    return xasprintf("%s %.*s (%.*s)", sample->kind == PCSAMPLE_TRACE ? "trace" : "fragment",
                     SPAN_QUOTE(sample->id), SPAN_QUOTE(sample->tag_text));
}
