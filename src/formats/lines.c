/* lines.c - splits text into lines. */
#include "formats/lines.h"

#include <stdarg.h>
#include <stdio.h>

/* Text is searched for NULs, and its memory given back, a window at a time. */
enum { WINDOW = 256 * 1024 };

struct lines lines_of(const struct input *input, struct error *err)
{
    const char *text = input->data ? (const char *)input->data : "";
    struct lines lines = {
        .input = input, .err = err, .rest = {text, text + input->size}, .checked = text};
    span_take(&lines.rest, "\xef\xbb\xbf");
    return lines;
}

bool lines_error(struct lines *lines, const char *format, ...)
{
    struct error cause;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause.text, sizeof cause.text, format, arguments);
    va_end(arguments);
    lines->failed = true;
    return lines->err && error_at(lines->err, lines->input->path, lines->number, "%s", cause.text);
}

bool lines_are_utf16(const struct input *input)
{
    return input->size >= 2 &&
           (memcmp(input->data, "\xff\xfe", 2) == 0 || memcmp(input->data, "\xfe\xff", 2) == 0);
}

/* Moves `checked` past `line`, unless a NUL is in the way. */
static bool check_through(struct lines *lines, struct span line)
{
    const char *start = (const char *)lines->input->data;
    const size_t done = (size_t)(line.at - start), checked = (size_t)(lines->checked - start);
    if (done > WINDOW)
        input_done_with(lines->input, checked - LESSER(checked, 2UL * WINDOW), done);
    const char *goal = line.end + LESSER((size_t)(lines->rest.end - line.end), (size_t)WINDOW);
    lines->checked += strnlen(lines->checked, (size_t)(goal - lines->checked));
    return lines->checked >= line.end ||
           lines_error(lines, lines_are_utf16(lines->input)
                                  ? "the text is in UTF-16; save it as UTF-8"
                                  : "a NUL byte in what should be text");
}

bool lines_next(struct lines *lines, struct span *line)
{
    lines->after_blank = false;
    while (!lines->failed && !span_is_empty(lines->rest)) {
        const size_t reach = LESSER(span_length(lines->rest), LINES_MAX_LENGTH + 1UL);
        const char *newline = memchr(lines->rest.at, '\n', reach);
        const struct span whole = {lines->rest.at, newline ? newline : lines->rest.at + reach};
        lines->number++;
        if (span_length(whole) > LINES_MAX_LENGTH)
            return lines_error(lines, "the line is longer than the limit of %d MiB",
                               LINES_MAX_LENGTH >> 20);
        if (whole.end > lines->checked && !check_through(lines, whole))
            return false;
        lines->rest.at = newline ? newline + 1 : whole.end;
        lines->unterminated = !newline;
        *line = span_trim(whole);
        lines->indented = line->at != whole.at;
        if (!newline && lines->number == 1 && memchr(line->at, '\r', span_length(*line)))
            return lines_error(lines, "lines end in CR alone; save the file with LF or CRLF");
        if (!span_is_empty(*line))
            return true;
        lines->after_blank = true;
    }
    return false;
}
