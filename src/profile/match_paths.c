/* match_paths.c - pairs the paths of two profiles by ever shorter endings. */
#include "profile/match_paths.h"

#include <string.h>

#include "base/macros.h"

enum { WHOLE_PATH = 9 }; /* Endings of up to eight components are tried after the whole path. */

struct ending {
    const char *text;
    enum side side;
    uint32_t index;
};

static const char *last_components(const char *path, int count)
{
    if (count == WHOLE_PATH)
        return path;
    for (const char *at = path + strlen(path); at > path; at--)
        if (at[-1] == '/' && --count == 0)
            return at;
    return path;
}

static int compare_endings(const void *first, const void *second)
{
    const struct ending *a = first, *b = second;
    const int order = strcmp(a->text, b->text);
    return order ? order : ORDER(a->side, b->side);
}

static void pair_by_ending(const path_list paths[SIDE_COUNT], uint32_t *numbers[SIDE_COUNT],
                           int components)
{
    VEC(struct ending) endings = {0};
    for (enum side side = 0; side < SIDE_COUNT; side++)
        for (uint32_t i = 0; i < paths[side].count; i++)
            if (!path_is_paired(numbers[side][i]))
                vec_push(&endings, {last_components(paths[side].items[i], components), side, i});
    vec_sort(&endings, compare_endings);
    for (size_t start = 0, end; start < endings.count; start = end) {
        const struct ending *run = &endings.items[start];
        for (end = start + 1; end < endings.count && !strcmp(endings.items[end].text, run->text);)
            end++;
        if (end - start == 2 && run[0].side != run[1].side)
            numbers[SIDE_OLD][run[0].index] = numbers[SIDE_NEW][run[1].index] = run[0].index;
    }
    vec_free(&endings);
}

void match_paths(const path_list paths[SIDE_COUNT], uint32_t *numbers[SIDE_COUNT])
{
    uint32_t next = PATH_UNPAIRED;
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        numbers[side] = xcalloc(paths[side].count, sizeof *numbers[side]);
        for (size_t i = 0; i < paths[side].count; i++)
            numbers[side][i] = next++;
    }
    for (int components = WHOLE_PATH; components > 0; components--)
        pair_by_ending(paths, numbers, components);
}
