/* path_pattern.c - expands the % sequences of output paths. */
#include "base/path_pattern.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/output.h"
#include "base/vec.h"

typedef VEC(char) characters;

static void append(characters *path, const char *text, size_t length)
{
    const size_t used = path->count;
    vec_resize(path, used + length);
    memcpy(path->items + used, text, length);
}

static const char *look_up(char *const *environment, const char *name)
{
    const size_t length = strlen(name);
    for (; *environment; environment++)
        if (strncmp(*environment, name, length) == 0 && (*environment)[length] == '=')
            return *environment + length + 1;
    return NULL;
}

/* Appends the value of the sequence whose letter is at `*cursor`, and moves to its last byte. */
static bool expand_one(characters *path, const char **cursor, uint32_t pid,
                       char *const *environment, struct error *err)
{
    const char *letter = *cursor;
    if (*letter == '%') {
        append(path, "%", 1);
        return true;
    }
    if (*letter == 'p') {
        char number[16];
        append(path, number, snprintf(number, sizeof number, "%" PRIu32, pid));
        return true;
    }
    const char *end = strncmp(letter, "q{", 2) == 0 ? strchr(letter, '}') : NULL;
    if (!end)
        return error_set(err, "%% must be followed by p, q{VARIABLE} or another %%");
    char *name = xstrndup(letter + 2, end - letter - 2);
    const char *value = look_up(environment, name);
    if (value)
        append(path, value, strlen(value));
    else
        error_set(err, "the environment variable %s is not set", name);
    free(name);
    *cursor = end;
    return value != NULL;
}

char *path_pattern_expand(const char *pattern, uint32_t pid, struct error *err)
{
    return path_pattern_expand_in(pattern, pid, environ, err);
}

char *path_pattern_expand_in(const char *pattern, uint32_t pid, char *const *environment,
                             struct error *err)
{
    characters path = {0};
    for (const char *cursor = pattern; *cursor; cursor++) {
        if (*cursor != '%') {
            append(&path, cursor, 1);
            continue;
        }
        cursor++;
        if (!expand_one(&path, &cursor, pid, environment, err)) {
            error_set(err, "%s: %s", pattern, err->text);
            vec_free(&path);
            return NULL;
        }
    }
    append(&path, "", 1);
    return path.items;
}

bool path_pattern_is_per_process(const char *pattern)
{
    for (const char *sign = strchr(pattern, '%'); sign && sign[1]; sign = strchr(sign + 2, '%'))
        if (sign[1] == 'p')
            return true;
    return false;
}

bool path_pattern_probe(const char *pattern, struct error *err)
{
    char *path = path_pattern_expand(pattern, getpid(), err);
    const bool writable = path && output_probe(path, err);
    free(path);
    return writable;
}
