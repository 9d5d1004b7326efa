/* selection.c - parses profile specifications and matches sample files against them. */
#include "formats/oprofile/selection.h"

#include <fnmatch.h>
#include <stddef.h>

#include "base/span.h"

#define LIST(member) offsetof(struct oprofile_selection, member)

static const struct tag {
    const char *prefix;
    size_t list;
    enum { TEXT, PATHS, NUMBERS } kind;
} tags[] = {
    {"archive:", LIST(archives), TEXT},
    {"session:", LIST(sessions), TEXT},
    {"session-exclude:", LIST(excluded_sessions), TEXT},
    {"image:", LIST(images), PATHS},
    {"image-exclude:", LIST(excluded_images), PATHS},
    {"lib-image:", LIST(libraries), PATHS},
    {"event:", LIST(events), TEXT},
    {"count:", LIST(fields[OPROFILE_COUNT]), NUMBERS},
    {"unit-mask:", LIST(fields[OPROFILE_UNIT_MASK]), NUMBERS},
    {"tgid:", LIST(fields[OPROFILE_TGID]), NUMBERS},
    {"tid:", LIST(fields[OPROFILE_TID]), NUMBERS},
    {"cpu:", LIST(fields[OPROFILE_CPU]), NUMBERS},
    {"", LIST(names), PATHS},
};

static word_list *list_of(struct oprofile_selection *selection, const struct tag *tag)
{
    return (word_list *)((char *)selection + tag->list);
}

void word_list_split(word_list *list, const char *text)
{
    while (*text) {
        char *item = xcalloc(strlen(text) + 1, 1), *end = item;
        for (; *text && *text != ','; text++) {
            text += text[0] == '\\' && text[1] == ',';
            *end++ = *text;
        }
        text += *text == ',';
        vec_push(list, item);
    }
}

bool word_list_matches(const word_list *list, const char *name)
{
    vec_for_each (glob, list) {
        if (strcmp(*glob, name) == 0 || fnmatch(*glob, name, 0) == 0)
            return true;
        for (const char *slash = name; !strchr(*glob, '/') && (slash = strchr(slash, '/'));)
            if (fnmatch(*glob, ++slash, FNM_PATHNAME) == 0)
                return true;
    }
    return false;
}

void word_list_free(word_list *list)
{
    vec_for_each (word, list)
        free(*word);
    vec_free(list);
}

static bool parse_number(const char *word, int64_t *number)
{
    struct span text = span_of(word);
    uint64_t value = (uint64_t)OPROFILE_ALL;
    const bool ok = span_take(&text, "all") || span_number(&text, &value);
    *number = (int64_t)value;
    return ok && span_is_empty(text);
}

bool oprofile_select(struct oprofile_selection *selection, const char *word, struct error *err)
{
    struct span value = span_of(word);
    const struct tag *tag = tags;
    while (!span_take(&value, tag->prefix))
        tag++;
    word_list *list = list_of(selection, tag);
    const size_t first = list->count;
    word_list_split(list, value.at);
    for (size_t i = first, end = list->count; i < end; i++) {
        if (tag->kind == NUMBERS && !parse_number(list->items[i], &(int64_t){0}))
            return error_set(err, "'%s' is not a number in '%s'", list->items[i], word);
        /* Sample files are filed under an image's real path. */
        char *real = tag->kind == PATHS ? realpath(list->items[i], NULL) : NULL;
        if (real)
            vec_push(list, real);
    }
    return true;
}

void oprofile_selection_free(struct oprofile_selection *selection)
{
    for (const struct tag *tag = tags; tag < tags + COUNT_OF(tags); tag++)
        word_list_free(list_of(selection, tag));
}

static bool allows(const word_list *list, const char *name)
{
    return list->count == 0 || word_list_matches(list, name);
}

static bool allows_number(const word_list *list, int64_t number)
{
    vec_for_each (word, list) {
        int64_t wanted;
        if (parse_number(*word, &wanted) && (wanted == number || wanted == OPROFILE_ALL))
            return true;
    }
    return list->count == 0;
}

bool oprofile_is_selected(const struct oprofile_selection *selection,
                          const struct oprofile_file *file)
{
    for (int field = 0; field < OPROFILE_FIELDS; field++)
        if (!allows_number(&selection->fields[field], file->fields[field]))
            return false;
    const char *app = file->app.name, *image = file->image.name;
    return (allows(&selection->names, app) || allows(&selection->names, image)) &&
           allows(&selection->images, app) && allows(&selection->libraries, image) &&
           allows(&selection->events, file->event) &&
           !word_list_matches(&selection->excluded_images, app) &&
           !word_list_matches(&selection->excluded_images, image);
}
