/* span.h - a piece of text without a terminator, consumed from the front. Nothing is copied. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/macros.h"

struct span {
    const char *at, *end;
};

/* The arguments for "%.*s" in a message, cut to a length that suits one. */
#define SPAN_QUOTE(text) (int)LESSER(span_length(text), (size_t)60), (text).at

static inline struct span span_of(const char *text)
{
    return (struct span){text, text + strlen(text)};
}

static inline size_t span_length(struct span text)
{
    return (size_t)(text.end - text.at);
}

static inline bool span_is_empty(struct span text)
{
    return text.at == text.end;
}

static inline bool span_equals(struct span text, const char *word)
{
    return span_length(text) == strlen(word) && memcmp(text.at, word, strlen(word)) == 0;
}

/* Consumes `prefix` if the text starts with it. */
static inline bool span_take(struct span *text, const char *prefix)
{
    const size_t length = strlen(prefix);
    if (span_length(*text) < length || memcmp(text->at, prefix, length) != 0)
        return false;
    text->at += length;
    return true;
}

static inline bool is_blank(char letter)
{
    return letter == ' ' || letter == '\t' || letter == '\r';
}

static inline void span_skip_blanks(struct span *text)
{
    while (text->at < text->end && is_blank(*text->at))
        text->at++;
}

static inline struct span span_trim(struct span text)
{
    span_skip_blanks(&text);
    while (text.at < text.end && is_blank(text.end[-1]))
        text.end--;
    return text;
}

/* Consumes one word and the blanks on both sides of it. The word is empty at the end. */
static inline struct span span_word(struct span *text)
{
    span_skip_blanks(text);
    struct span word = {text->at, text->at};
    while (word.end < text->end && !is_blank(*word.end))
        word.end++;
    text->at = word.end;
    span_skip_blanks(text);
    return word;
}

/* Consumes through the first `separator`, or everything, and returns what came before it. */
static inline struct span span_until(struct span *text, char separator)
{
    const char *found = memchr(text->at, separator, span_length(*text));
    const struct span head = {text->at, found ? found : text->end};
    text->at = found ? found + 1 : text->end;
    return head;
}

/* Consumes digits in base 10 or 16. Fails, and consumes nothing, if there are none or they pass
 * 64 bits. */
static inline bool span_digits(struct span *text, unsigned base, uint64_t *number)
{
    const char *at = text->at;
    uint64_t value = 0;
    for (; at < text->end; at++) {
        unsigned digit = (unsigned char)*at - (unsigned)'0';
        if (digit > 9) {
            digit = ((unsigned char)*at | 0x20U) - 'a';
            if (base == 10 || digit > 5)
                break;
            digit += 10;
        }
        if (__builtin_mul_overflow(value, base, &value) ||
            __builtin_add_overflow(value, digit, &value))
            return false;
    }
    if (at == text->at)
        return false;
    text->at = at;
    *number = value;
    return true;
}

static inline bool span_decimal(struct span *text, uint64_t *number)
{
    return span_digits(text, 10, number);
}

static inline bool span_has_hex_prefix(struct span text)
{
    return span_length(text) > 2 && text.at[0] == '0' && (text.at[1] | 0x20) == 'x';
}

/* Hexadecimal, with or without "0x". */
static inline bool span_hex(struct span *text, uint64_t *number)
{
    struct span rest = {text->at + (span_has_hex_prefix(*text) ? 2 : 0), text->end};
    if (!span_digits(&rest, 16, number))
        return false;
    *text = rest;
    return true;
}

/* Hexadecimal after "0x", else decimal. */
static inline bool span_number(struct span *text, uint64_t *number)
{
    return span_has_hex_prefix(*text) ? span_hex(text, number) : span_decimal(text, number);
}
