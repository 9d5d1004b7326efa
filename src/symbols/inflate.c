/* inflate.c - gives libdw an image that it need not decompress. Left alone, it would inflate every
 * debug section with zlib, which for libc takes longer than recording a small program.
 *
 * The image starts as a sparse copy of the file, and the inflated sections follow that. */
#include "symbols/inflate.h"

#include <libdeflate.h>
#include <string.h>
#include <sys/mman.h>
#include <zstd.h>

#include "base/macros.h"

enum {
    COMPRESSED_WITH_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which older headers lack. */
    LARGEST_RATIO = 1100,     /* Just above the best that deflate can do. */
    HUGE_PAGE = 2 << 20,
};

static bool is_listed(const char *name, const char *const *names)
{
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names != NULL;
}

/* The compression header of a section, or zeros if it has none or an incredible one. */
static GElf_Chdr compression_of(const struct elf_file *file, size_t index)
{
    GElf_Chdr header;
    if (!elf_file_section_bytes(file, index) ||
        !gelf_getchdr(elf_getscn(file->elf, index), &header) ||
        header.ch_size / LARGEST_RATIO > file->sections.items[index].size)
        return (GElf_Chdr){0};
    return header;
}

static bool decompress(const struct elf_file *file, size_t index, GElf_Chdr header, uint8_t *out)
{
    const size_t skipped = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT);
    const uint8_t *in = elf_file_section_bytes(file, index) + skipped;
    const size_t size = file->sections.items[index].size - skipped;
    if (header.ch_type == COMPRESSED_WITH_ZSTD)
        return ZSTD_decompress(out, header.ch_size, in, size) == header.ch_size;
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    const bool done =
        inflater && libdeflate_zlib_decompress(inflater, in, size, out, header.ch_size, NULL) ==
                        LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    return done;
}

static void copy_range(const struct elf_file *file, uint8_t *image, uint64_t offset, uint64_t size)
{
    if (offset < file->size)
        memcpy(image + offset, file->image + offset, LESSER(size, file->size - offset));
}

/* Returns an image of `size` bytes with the headers and section names of `file`, or NULL. */
static struct elf_file *copy_headers(const struct elf_file *file, size_t size, size_t names)
{
    GElf_Ehdr header;
    uint8_t *image = gelf_getehdr(file->elf, &header) ? elf_file_new_image(size) : NULL;
    if (!image)
        return NULL;
    const GElf_Shdr names_header = elf_file_section_header(file, names);
    copy_range(file, image, 0, sizeof(Elf64_Ehdr));
    copy_range(file, image, header.e_shoff, file->sections.count * sizeof(Elf64_Shdr));
    copy_range(file, image, names_header.sh_offset, names_header.sh_size);
    struct error ignored;
    return elf_file_adopt(image, size, file->path, &ignored);
}

/* Brings one section into `copy`. An inflated one goes at `*end`, which moves on. */
static void move_section(const struct elf_file *file, struct elf_file *copy, size_t index,
                         bool wanted, size_t *end)
{
    GElf_Shdr header = elf_file_section_header(file, index);
    const GElf_Chdr compression = wanted ? compression_of(file, index) : (GElf_Chdr){0};
    if (wanted && !(header.sh_flags & SHF_COMPRESSED) && elf_file_section_bytes(file, index)) {
        copy_range(file, copy->image, header.sh_offset, header.sh_size);
        return;
    }
    header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    header.sh_offset = *end;
    header.sh_size = compression.ch_size;
    if (!compression.ch_size || !decompress(file, index, compression, copy->image + *end))
        header.sh_type = SHT_NOBITS;
    *end += compression.ch_size;
    gelf_update_shdr(elf_getscn(copy->elf, index), &header);
}

struct elf_file *inflate_sections(const struct elf_file *file, const char *const *names)
{
    size_t inflated_size = 0, names_index;
    for (size_t i = 1; i < file->sections.count; i++)
        if (is_listed(file->sections.items[i].name, names))
            inflated_size += compression_of(file, i).ch_size;
    if (!inflated_size || elf_getshdrstrndx(file->elf, &names_index) != 0)
        return NULL;
    struct elf_file *copy = copy_headers(file, file->size + HUGE_PAGE + inflated_size, names_index);
    if (!copy)
        return NULL;
    size_t end = ALIGN_UP((uintptr_t)copy->image + file->size, HUGE_PAGE) - (uintptr_t)copy->image;
    madvise(copy->image + end, inflated_size, MADV_HUGEPAGE); /* Saves the page faults. */
    for (size_t i = 1; i < file->sections.count; i++)
        if (i != names_index)
            move_section(file, copy, i, is_listed(file->sections.items[i].name, names), &end);
    return copy;
}
