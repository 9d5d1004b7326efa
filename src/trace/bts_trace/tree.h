/* tree.h - the call tree as bts_trace infers and prints it, from symbols alone. */
#pragma once

#include <stdio.h>

#include "trace/bts_file.h"
#include "trace/bts_trace/names.h"

/* Writes the tree to `out`, and a commentary to `log` if `verbosity` is 1 or more. Stops early if
 * `out` fails. */
void bts_tree_print(struct bts_records records, struct bts_names *names, int verbosity, FILE *out,
                    FILE *log);
