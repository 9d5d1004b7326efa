/* sources.h - puts into a page the parts of source files that lie near code that ran. */
#pragma once

#include "report/html/catalogue.h"
#include "report/origins.h"

/* Lines that are kept on each side of one that the profile names. */
enum { SOURCES_CONTEXT_LINES = 10 };

struct sources;

/* With `origins` NULL, no file is read. The arguments must outlive the result. */
struct sources *sources_new(const struct catalogue *catalogue, struct origins *origins,
                            struct block_stream *stream) NEVER_NULL;
void sources_free(struct sources *sources);

/* Writes the block of a file, by the page's id, unless it is written already. */
void sources_include(struct sources *sources, uint32_t id);

/* Writes a JSON array of SourceFile. */
void sources_write_list(const struct sources *sources, FILE *json);
