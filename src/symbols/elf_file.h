/* elf_file.h - an ELF image in memory, with its headers in host form. Private to symbols/. */
#pragma once

#include <endian.h>
#include <gelf.h>

#include "base/vec.h"
#include "symbols/binary.h"

struct elf_file {
    Elf *elf;
    char *path;
    uint8_t *image; /* A private mapping. */
    size_t size;
    char *build_id;
    struct binary_layout layout;
    VEC(struct binary_segment) segments;
    VEC(struct binary_section) sections;
    uint64_t eh_frame_header; /* The address of PT_GNU_EH_FRAME, or 0. */
};

/* On failure these return NULL and fill `err`. They take over `fd` or the mapping regardless. */
struct elf_file *elf_file_open(const char *path, struct error *err);
struct elf_file *elf_file_open_fd(int fd, const char *path, struct error *err);
struct elf_file *elf_file_adopt(void *mapping, size_t size, const char *path, struct error *err);
void elf_file_close(struct elf_file *file); /* Accepts NULL. */

/* A zeroed mapping for elf_file_adopt(), or NULL. Pages cost memory only once they are touched. */
uint8_t *elf_file_new_image(size_t size);

/* These return a section's index, or 0. */
size_t elf_file_section_named(const struct elf_file *file, const char *name);
size_t elf_file_section_of_type(const struct elf_file *file, uint32_t type);

GElf_Shdr elf_file_section_header(const struct elf_file *file, size_t index); /* Zeros if bad. */
/* The section's bytes as stored, or NULL if the file does not hold them all. */
const uint8_t *elf_file_section_bytes(const struct elf_file *file, size_t index);
/* As binary_bytes(). */
const uint8_t *elf_file_bytes(const struct elf_file *file, uint64_t address, size_t *available);

/* Reads an unsigned number of 1 to 8 bytes in the file's byte order. */
static inline uint64_t elf_file_number(const struct elf_file *file, const uint8_t *bytes,
                                       size_t size)
{
    uint64_t value = 0;
    __builtin_memcpy(&value, bytes, size);
    return file->layout.big_endian ? be64toh(value) >> (64 - 8 * size) : le64toh(value);
}
