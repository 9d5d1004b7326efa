/* log.h - the log that DynamoRIO writes with -prof_pcs: a summary, then a line for each pc. */
#pragma once

#include "base/vec.h"
#include "formats/lines.h"

enum pcsample_kind { PCSAMPLE_TRACE, PCSAMPLE_FRAGMENT, PCSAMPLE_APP, PCSAMPLE_RUNTIME };

/* Spans point into the input. */
struct pcsample {
    uint64_t pc, hits;
    enum pcsample_kind kind;
    struct span place; /* What follows "in ". */
    /* For a trace or a fragment: the program address where it starts, as a number and as
     * written, and its id, which in a release build is the same text. */
    uint64_t tag;
    struct span tag_text, id;
};

struct pcsample_log {
    VEC(struct span) summary; /* The lines before the results. */
    VEC(struct pcsample) samples;
    uint64_t hits;
    uint64_t runtime_base; /* Where DynamoRIO's library was loaded, or 0. */
    bool states_hits;
    uint64_t stated_hits;
    uint64_t line_count;
};

/* Release the log with pcsample_log_free(), even on failure. */
bool pcsample_log_parse(const struct input *input, struct pcsample_log *log, struct error *err);
/* Fails if the hits do not add up to the total in the summary. */
bool pcsample_log_check(const struct pcsample_log *log, const char *path, struct error *err);
void pcsample_log_free(struct pcsample_log *log);

/* "trace ID (TAG)", "fragment ID (TAG)" or the place. The caller frees it. */
char *pcsample_label(const struct pcsample *sample) NEVER_NULL;
