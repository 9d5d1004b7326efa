/* load.h - what the commands that take profiles have in common. */
#pragma once

#include "cli/command.h"
#include "formats/format.h"

/* Adds up the files that the operands name, or reads the default profile if there are none. On
 * failure returns NULL and fills `err`. */
struct profile *load_operands(const struct arguments *arguments, const struct read_options *options,
                              struct error *err);
