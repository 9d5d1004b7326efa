/* arguments.h - parses a command line by a command's table of options. */
#pragma once

#include "cli/command.h"

enum parse_result { ARGUMENTS_READY, ARGUMENTS_ASK_FOR_HELP, ARGUMENTS_WRONG };

/* `words` ends with NULL and must outlive the result. Always follow with arguments_free(). */
enum parse_result arguments_parse(struct arguments *arguments, const struct command *command,
                                  char **words, struct error *err);
void arguments_free(struct arguments *arguments);
