/* command_line.h - a command as one line of text. */
#pragma once

#include "base/alloc.h"

/* Joins words, quoted as a shell needs them. The caller frees the result. */
char *command_line_join(char *const *argv) NEVER_NULL;
