/* inflate.h - decompresses chosen sections of an ELF file. */
#pragma once

#include "symbols/elf_file.h"

/* Returns an image in which the sections named in the NULL-terminated list are uncompressed and
 * the rest are absent. Returns NULL if none of them is compressed, or if there is no room. */
struct elf_file *inflate_sections(const struct elf_file *file, const char *const *names);
