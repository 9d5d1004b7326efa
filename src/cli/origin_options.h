/* origin_options.h - the options by which commands find moved sources and binaries. */
#pragma once

#include "cli/command.h"
#include "report/origins.h"

/* Rows for a command's table of options, where they must be called as here. */
#define OPTION_PATH_MAP                                                                            \
    {                                                                                              \
        "path-map", 0, "OLD=NEW", "Look under NEW for files recorded under OLD. Repeatable.", NULL \
    }
#define OPTION_SOURCE_DIR                                                                          \
    {                                                                                              \
        "source-dir", 'I', "DIR", "Also look for sources and binaries under DIR. Repeatable.",     \
            NULL                                                                                   \
    }

/* Fills a zeroed `search` from those two options and --exe, for the profile at `profile_path`.
 * Always follow with origin_options_free(). */
bool origin_options_read(struct origin_search *search, const struct command *command,
                         const struct arguments *arguments, const char *profile_path,
                         struct error *err);
void origin_options_free(struct origin_search *search);
