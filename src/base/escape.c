/* escape.c - one walk over UTF-8 text, and a rule per destination for what to replace. */
#include "base/escape.h"

#include <string.h>

#include "base/vec.h"

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"
enum { INVALID = 0x110000, SPELLING_SIZE = 20 };

/* One character, or one invalid byte. */
struct character {
    const char *bytes;
    size_t length;
    uint32_t code;
    char spelling[SPELLING_SIZE]; /* Room for a rule to build its answer. */
};

/* Returns what stands for the character, or NULL to keep it. */
typedef const char *escape_rule(struct character *character);

size_t utf8_decode(const char *text, uint32_t *code)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    *code = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;
    const size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    *code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3f);
    }
    const bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < least[length] || *code >= INVALID || surrogate ? 0 : length;
}

static char *escape(const char *text, escape_rule *rule)
{
    VEC(char) result = {0};
    vec_reserve(&result, strlen(text) + 1);
    for (struct character next = {.bytes = text}; *next.bytes; next.bytes += next.length) {
        next.length = utf8_decode(next.bytes, &next.code);
        if (!next.length) {
            next.length = 1;
            next.code = INVALID;
        }
        const char *replacement = rule(&next);
        const size_t length = replacement ? strlen(replacement) : next.length;
        vec_reserve(&result, result.count + length + 1);
        memcpy(result.items + result.count, replacement ? replacement : next.bytes, length);
        result.count += length;
    }
    result.items[result.count] = '\0';
    return result.items;
}

static void escape_to(FILE *out, const char *text, escape_rule *rule)
{
    char *escaped = escape(text, rule);
    fputs(escaped, out);
    free(escaped);
}

/* Controls, line separators and the characters that reorder the text around them. */
static bool is_disruptive(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

static const char *terminal_rule(struct character *character)
{
    if (character->code != INVALID && !is_disruptive(character->code))
        return NULL;
    char *next = character->spelling;
    for (size_t i = 0; i < character->length; i++)
        next += sprintf(next, "\\x%02x", (unsigned char)character->bytes[i]);
    return character->spelling;
}

static const char *utf8_rule(struct character *character)
{
    return character->code == INVALID ? REPLACEMENT_CHARACTER : NULL;
}

static const char *json_rule(struct character *character)
{
    const uint32_t code = character->code;
    if (code == '"' || code == '\\')
        return code == '"' ? "\\\"" : "\\\\";
    const bool ends_script =
        code == '<' && (character->bytes[1] == '/' || character->bytes[1] == '!');
    if (!ends_script && !is_disruptive(code))
        return utf8_rule(character);
    sprintf(character->spelling, "\\u%04x", code);
    return character->spelling;
}

static const char *xml_rule(struct character *character)
{
    switch (character->code) {
    case '<':
        return "&lt;";
    case '>':
        return "&gt;";
    case '&':
        return "&amp;";
    case '"':
        return "&quot;";
    case '\'':
        return "&#39;";
    default:
        return terminal_rule(character);
    }
}

char *escape_terminal(const char *text)
{
    return escape(text, terminal_rule);
}

void escape_terminal_to(FILE *out, const char *text)
{
    escape_to(out, text, terminal_rule);
}

char *escape_utf8(const char *text)
{
    return escape(text, utf8_rule);
}

void escape_json_to(FILE *out, const char *text)
{
    fputc('"', out);
    escape_to(out, text, json_rule);
    fputc('"', out);
}

void escape_xml_to(FILE *out, const char *text)
{
    escape_to(out, text, xml_rule);
}
