/* suggest.h - finds the known word that a mistyped one most likely meant. */
#pragma once

#include <stddef.h>

/* Insertions, deletions, replacements and swaps of neighbours, ignoring ASCII case. */
size_t edit_distance(const char *a, const char *b);

/* Set `word`, zero the rest, and offer each candidate. */
struct suggestion {
    const char *word;
    const char *best; /* The closest candidate so far; NULL while none is plausible. */
    size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);
