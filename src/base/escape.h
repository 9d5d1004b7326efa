/* escape.h - keeps users' text, which may hold any byte, as text in the places where it is shown.
 */
#pragma once

#include <stdio.h>

#include "base/alloc.h"

/* Returns the length of the UTF-8 sequence that starts `text` and stores its code point, or
 * returns 0 if the sequence is invalid. */
size_t utf8_decode(const char *text, uint32_t *code);

/* A copy in which control characters, direction overrides and invalid bytes read \xNN. The result
 * is one line of valid UTF-8. The caller frees it. */
char *escape_terminal(const char *text) NEVER_NULL;
void escape_terminal_to(FILE *out, const char *text);

/* A copy with U+FFFD for each invalid byte, as jansson and protobuf need. The caller frees it. */
char *escape_utf8(const char *text) NEVER_NULL;

/* A JSON string with its quotes. It is also safe inside an HTML script element. */
void escape_json_to(FILE *out, const char *text);

/* XML or HTML content or a quoted attribute value. What XML cannot hold reads \xNN. */
void escape_xml_to(FILE *out, const char *text);
