/* origin_options.c - reads --path-map, --source-dir and --exe. */
#include "cli/origin_options.h"

#include <sys/stat.h>

bool origin_options_read(struct origin_search *search, const struct command *command,
                         const struct arguments *arguments, const char *profile_path,
                         struct error *err)
{
    struct stat status;
    vec_for_each (given, &arguments->given) {
        const char *name = command->options[given->option].name;
        if (!name)
            continue;
        if (!strcmp(name, "exe")) {
            search->exe = given->value;
        } else if (!strcmp(name, "path-map")) {
            if (!strchr(given->value, '='))
                return error_set(err, "--path-map takes OLD=NEW, not '%s'", given->value);
            vec_push(&search->maps, given->value);
        } else if (!strcmp(name, "source-dir")) {
            if (stat(given->value, &status) != 0 || !S_ISDIR(status.st_mode))
                return error_set(err, "--source-dir: '%s' is not a folder", given->value);
            vec_push(&search->folders, given->value);
        }
    }
    if (stat(profile_path, &status) == 0)
        search->written = status.st_mtime;
    return true;
}

void origin_options_free(struct origin_search *search)
{
    vec_free(&search->maps);
    vec_free(&search->folders);
}
