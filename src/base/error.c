/* error.c - formats errors and routes warnings. */
#include "base/error.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void (*warning_sink)(const char *text);

/* Expands the variadic arguments of the enclosing function into the `struct error` at `out`. */
#define FORMAT_INTO(out, format)                                                                   \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        vsnprintf((out)->text, sizeof((out)->text), format, arguments);                            \
        va_end(arguments);                                                                         \
    } while (0)

bool error_set(struct error *err, const char *format, ...)
{
    struct error fresh; /* The arguments may point into `err`. */
    FORMAT_INTO(&fresh, format);
    *err = fresh;
    return false;
}

bool error_errno(struct error *err, const char *format, ...)
{
    const int cause = errno;
    struct error what;
    FORMAT_INTO(&what, format);
    return error_set(err, "%s: %s", what.text, strerror(cause));
}

bool error_at(struct error *err, const char *path, uint64_t line, const char *format, ...)
{
    struct error cause;
    FORMAT_INTO(&cause, format);
    return error_set(err, "%s:%" PRIu64 ": %s", path, line, cause.text);
}

bool error_at_offset(struct error *err, const char *path, uint64_t offset, const char *format, ...)
{
    struct error cause;
    FORMAT_INTO(&cause, format);
    return error_set(err, "%s: offset %" PRIu64 ": %s", path, offset, cause.text);
}

void warning(const char *format, ...)
{
    struct error message;
    FORMAT_INTO(&message, format);
    if (warning_sink)
        warning_sink(message.text);
}

void warning_set_sink(void (*sink)(const char *text))
{
    warning_sink = sink;
}
