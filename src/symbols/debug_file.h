/* debug_file.h - finds debug information that is kept apart from a binary, on local disk only. */
#pragma once

#include "symbols/elf_file.h"

/* Looks by build ID, then by .gnu_debuglink. Returns NULL unless a file matches `file`. */
struct elf_file *debug_file_find(const struct elf_file *file);

/* Finds the file that dwz made of what `file` shares with others, or returns NULL. */
struct elf_file *debug_file_find_shared(const struct elf_file *file, const char *name,
                                        const char *build_id);
