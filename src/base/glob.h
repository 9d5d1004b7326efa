/* glob.h - matches names against patterns. */
#pragma once

#include <stdbool.h>

/* `*` stands for any text and `?` for one byte. Brackets are literal, as names are full of them. */
bool glob_matches(const char *glob, const char *text);
