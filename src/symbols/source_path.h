/* source_path.h - one spelling for each source file, however a compiler came to name it. */
#pragma once

/* Joins `name` to the folder of the compilation, which may be NULL, and removes "." and ".." where
 * it can. The caller frees the result. */
char *source_path_join(const char *folder, const char *name);
