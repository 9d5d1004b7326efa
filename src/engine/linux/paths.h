/* paths.h - the files under /proc that would show the engine instead of the guest. */
#pragma once

#include <stdbool.h>

/* Remembers the real path of the open program. */
void paths_start(int program);
const char *paths_program(void);
/* Whether `path` is /proc/self/exe, in any spelling. */
bool paths_is_own_program(const char *path);
