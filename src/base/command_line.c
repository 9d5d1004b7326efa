/* command_line.c - see command_line.h. */
#include "base/command_line.h"

#include <string.h>

char *command_line_join(char *const *argv)
{
    static const char quoted_quote[] = "'\\''";
    size_t room = 1;
    for (char *const *word = argv; *word; word++)
        room += strlen(*word) * strlen(quoted_quote) + strlen("'' ");
    char *line = xcalloc(room, 1), *end = line;
    for (char *const *word = argv; *word; word++) {
        const char *quote = !**word || strpbrk(*word, " \t\n!\"#$&'()*;<>?[\\]`{|}~") ? "'" : "";
        end = stpcpy(stpcpy(end, word == argv ? "" : " "), quote);
        for (const char *letter = *word; *letter; letter++)
            end = *letter == '\'' ? stpcpy(end, quoted_quote) : mempcpy(end, letter, 1);
        end = stpcpy(end, quote);
    }
    return line;
}
