/* error.h - failures that travel up to the command line, which alone prints them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* One line of text that says where and why. It may quote users' text unescaped. */
struct error {
    char text[1024];
};

/* Each of these fills `err` and returns false, so that a caller can `return error_set(...)`. */
bool error_set(struct error *err, const char *format, ...) PRINTF_LIKE(2);
/* "WHAT: the text of errno" */
bool error_errno(struct error *err, const char *format, ...) PRINTF_LIKE(2);
/* "PATH:LINE: CAUSE" */
bool error_at(struct error *err, const char *path, uint64_t line, const char *format, ...)
    PRINTF_LIKE(4);
/* "PATH: offset N: CAUSE" */
bool error_at_offset(struct error *err, const char *path, uint64_t offset, const char *format, ...)
    PRINTF_LIKE(4);

/* Reports a problem that does not stop the job. Silent until a sink is set. Any thread. */
void warning(const char *format, ...) PRINTF_LIKE(1);
void warning_set_sink(void (*sink)(const char *text));
