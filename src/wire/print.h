/* print.h - the text of a client request to print. It is the format, and then each argument: a
 * string for %s, and eight bytes for any other. Each string ends in a NUL. */
#pragma once

#include <stdbool.h>

enum { REQUEST_PRINT = 0x1403, REQUEST_PRINT_WITH_STACK };

struct conversion {
    const char *start, *modifiers, *letter; /* The flags, width and precision end at the second. */
    unsigned stars;                         /* Arguments before its own. */
};

static inline bool is_among(char letter, const char *letters)
{
    while (*letters && *letters != letter)
        letters++;
    return *letters;
}

/* The first in `format`. Its letter is the NUL if there is none. */
static inline struct conversion conversion_find(const char *format)
{
    while (*format && *format != '%')
        format++;
    struct conversion found = {.start = format};
    for (format += *format != '\0'; is_among(*format, "-+ #,'.*0123456789"); format++)
        found.stars += *format == '*';
    for (found.modifiers = format; is_among(*format, "hlzjt");)
        format++;
    found.letter = format;
    return found;
}

static inline bool conversion_takes_double(struct conversion conversion)
{
    return is_among(*conversion.letter, "feg");
}

static inline bool conversion_takes_argument(struct conversion conversion)
{
    return is_among(*conversion.letter, "diouxXcpsfeg");
}
