/* suggest.c - edit distance, computed three rows at a time. */
#include "base/suggest.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/macros.h"

/* Longer words are only matched as prefixes, which bounds the quadratic work. */
enum { LONGEST_COMPARED = 256, SHORTEST_PREFIX = 3 };

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

size_t edit_distance(const char *a, const char *b)
{
    const size_t rows = strlen(a) + 1, columns = strlen(b) + 1;
    size_t *cells = xcalloc(3 * columns, sizeof *cells);
#define CELL(i, j) cells[(i) % 3 * columns + (j)]
    for (size_t i = 0; i < rows; i++) {
        for (size_t j = 0; j < columns; j++) {
            size_t best = i + j;
            if (i > 0 && j > 0) {
                best = LESSER(CELL(i - 1, j), CELL(i, j - 1)) + 1;
                best = LESSER(best, CELL(i - 1, j - 1) + !same_letter(a[i - 1], b[j - 1]));
            }
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                best = LESSER(best, CELL(i - 2, j - 2) + 1);
            CELL(i, j) = best;
        }
    }
    const size_t distance = CELL(rows - 1, columns - 1);
    free(cells);
    return distance;
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
    const size_t length = strlen(suggestion->word), other = strlen(candidate);
    const size_t allowed = GREATER((size_t)1, (length + 1) / 3);
    size_t distance = allowed + 1;
    if (length <= LONGEST_COMPARED && other <= length + allowed && length <= other + allowed)
        distance = edit_distance(suggestion->word, candidate);
    if (length >= SHORTEST_PREFIX && strncasecmp(suggestion->word, candidate, length) == 0)
        distance = LESSER(distance, allowed);
    if (distance <= allowed && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}
