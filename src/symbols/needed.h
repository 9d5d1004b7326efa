/* needed.h - finds a shared library that a binary is linked against, without running anything. */
#pragma once

#include "symbols/binary.h"

/* Returns the path of the library if `binary` itself needs one called `name`, and it lies in the
 * binary's run path, LD_LIBRARY_PATH or a system folder; else NULL. The caller frees it. */
char *binary_find_needed(const struct binary *binary, const char *name);
