/* limits_file.h - reads the file that `quern diff --limits` takes. See docs/diff.md. */
#pragma once

#include "profile/diff/gate.h"

/* Appends the file's limits to `gate`. A file without any is an error. */
bool limits_file_read(const char *path, struct gate *gate, struct error *err);
