/* selection.h - OProfile's profile specifications: words such as "event:CYCLES" or "tid:7,8", and
 * the names of images. A value is a list parted by commas, and names may be globs. */
#pragma once

#include "formats/oprofile/session.h"

typedef VEC(char *) word_list;

struct oprofile_selection {
    word_list names; /* Words without a tag: an image or the application that ran it. */
    word_list images, excluded_images, libraries, events, fields[OPROFILE_FIELDS];
    word_list sessions, excluded_sessions, archives;
};

/* Adds one word to a selection, which starts zeroed. Fails if a number is malformed. */
bool oprofile_select(struct oprofile_selection *selection, const char *word, struct error *err);
void oprofile_selection_free(struct oprofile_selection *selection);

bool oprofile_is_selected(const struct oprofile_selection *selection,
                          const struct oprofile_file *file);

/* Adds the items of a list such as "a,b\,c" to `list`. */
void word_list_split(word_list *list, const char *text);
/* Whether a glob of the list matches `name` or, if it has no slash, its last component. */
bool word_list_matches(const word_list *list, const char *name);
void word_list_free(word_list *list);
