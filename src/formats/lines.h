/* lines.h - the lines of a text input, however it was saved. Every text format reads through this.
 *
 *     struct lines lines = lines_of(input, err);
 *     for (struct span line; lines_next(&lines, &line);)
 *         if (!span_decimal(&line, &count))
 *             return lines_error(&lines, "expected a count");
 *     return !lines.failed;
 */
#pragma once

#include "base/span.h"
#include "formats/input.h"

enum { LINES_MAX_LENGTH = 16 << 20 };

struct lines {
    uint64_t number;   /* Of the current line, from 1. */
    bool indented;     /* It began with blanks. */
    bool after_blank;  /* A blank line came just before it. */
    bool unterminated; /* It is the last one and has no line end. */
    bool failed;

    const struct input *input;
    struct error *err;
    struct span rest;
    const char *checked; /* There is no NUL before this. */
};

/* Starts after any byte order mark. `err` may be NULL, as when recognising a format. A copy of the
 * result reads on independently, which gives look-ahead. */
struct lines lines_of(const struct input *input, struct error *err);

/* Gives the next line that is not blank, without blanks or CR at either end. It has no NUL. Returns
 * false at the end, or with `failed` set if the text is binary or a line passes the limit. */
bool lines_next(struct lines *lines, struct span *line);

/* Whether the input has that byte order mark. lines_next() refuses such text. */
bool lines_are_utf16(const struct input *input);

/* Sets `failed`, makes the error "PATH:LINE: CAUSE" and returns false. */
bool lines_error(struct lines *lines, const char *format, ...) PRINTF_LIKE(2);
