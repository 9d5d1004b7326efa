/* path_pattern.h - output paths with %p for a process ID, %q{VAR} for a variable, and %% for %. */
#pragma once

#include "base/error.h"

/* Returns the path for process `pid`, which the caller frees. An unset variable or another letter
 * after % is an error: then it returns NULL and fills `err`. */
char *path_pattern_expand(const char *pattern, uint32_t pid, struct error *err);
/* The same with the variables of another process. */
char *path_pattern_expand_in(const char *pattern, uint32_t pid, char *const *environment,
                             struct error *err);

/* Whether the pattern has a %p, and so names a file for each process. */
bool path_pattern_is_per_process(const char *pattern);

/* Tells whether a file that the pattern names can be written, and leaves nothing behind. */
bool path_pattern_probe(const char *pattern, struct error *err);
