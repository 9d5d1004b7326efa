/* elf_file.c - maps an ELF file and reads its headers. */
#include "symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/macros.h"

char *build_id_text(const uint8_t *bytes, size_t size)
{
    char *text = xcalloc(2 * size + 1, 1);
    for (size_t i = 0; i < size; i++)
        snprintf(text + 2 * i, 3, "%02x", bytes[i]);
    return text;
}

static void read_segments(struct elf_file *file)
{
    size_t count;
    GElf_Phdr header;
    if (elf_getphdrnum(file->elf, &count) != 0)
        return;
    for (size_t i = 0; i < count && gelf_getphdr(file->elf, (int)i, &header); i++) {
        if (header.p_type == PT_GNU_EH_FRAME)
            file->eh_frame_header = header.p_vaddr;
        if (header.p_type == PT_LOAD)
            vec_push(&file->segments, {.address = header.p_vaddr,
                                       .memory_size = header.p_memsz,
                                       .offset = header.p_offset,
                                       .file_size = header.p_filesz,
                                       .executable = header.p_flags & PF_X,
                                       .writable = header.p_flags & PF_W});
    }
}

static void read_sections(struct elf_file *file)
{
    size_t count, names;
    if (elf_getshdrnum(file->elf, &count) != 0 || elf_getshdrstrndx(file->elf, &names) != 0)
        return;
    for (size_t i = 0; i < count; i++) {
        const GElf_Shdr header = elf_file_section_header(file, i);
        const char *name = elf_strptr(file->elf, names, header.sh_name);
        vec_push(&file->sections, {.name = name ? name : "",
                                   .address = header.sh_addr,
                                   .size = header.sh_size,
                                   .offset = header.sh_offset,
                                   .loaded = header.sh_flags & SHF_ALLOC,
                                   .executable = header.sh_flags & SHF_EXECINSTR});
    }
}

static void start_libelf(void)
{
    elf_version(EV_CURRENT);
}

struct elf_file *elf_file_adopt(void *mapping, size_t size, const char *path, struct error *err)
{
    static pthread_once_t started = PTHREAD_ONCE_INIT;
    pthread_once(&started, start_libelf);

    struct elf_file *file = xcalloc(1, sizeof *file);
    *file = (struct elf_file){
        .elf = elf_memory(mapping, size), .path = xstrdup(path), .image = mapping, .size = size};
    GElf_Ehdr header;
    if (!file->elf || !gelf_getehdr(file->elf, &header)) {
        error_set(err, "%s: not an ELF file", path);
        elf_file_close(file);
        return NULL;
    }
    read_segments(file);
    read_sections(file);
    file->layout = (struct binary_layout){
        .address_size = header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8,
        .big_endian = header.e_ident[EI_DATA] == ELFDATA2MSB,
        .position_independent = header.e_type == ET_DYN,
        .machine = header.e_machine,
        .entry = header.e_entry,
        .segments = file->segments.items,
        .segment_count = file->segments.count,
        .sections = file->sections.items,
        .section_count = file->sections.count,
        .file_size = size,
    };
    const void *id = NULL;
    const ssize_t id_size = dwelf_elf_gnu_build_id(file->elf, &id);
    file->build_id = build_id_text(id, GREATER(id_size, 0));
    return file;
}

static struct elf_file *map_file(int fd, const char *path, struct error *err)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size < EI_NIDENT) {
        error_set(err, "%s: not an ELF file", path);
        return NULL;
    }
    /* libelf updates section headers in place, so the mapping has to be writable. */
    void *mapping =
        mmap(NULL, status.st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, fd, 0);
    if (mapping == MAP_FAILED) {
        error_errno(err, "%s", path);
        return NULL;
    }
    struct elf_file *file = elf_file_adopt(mapping, status.st_size, path, err);
    if (file)
        file->layout.mtime = status.st_mtime;
    return file;
}

struct elf_file *elf_file_open_fd(int fd, const char *path, struct error *err)
{
    struct elf_file *file = map_file(fd, path, err);
    close(fd);
    return file;
}

struct elf_file *elf_file_open(const char *path, struct error *err)
{
    /* Paths come from profiles too, and merely opening a device or a pipe can have effects. */
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        error_set(err, "%s: not an ELF file", path);
        return NULL;
    }
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        error_errno(err, "%s", path);
        return NULL;
    }
    return elf_file_open_fd(fd, path, err);
}

void elf_file_close(struct elf_file *file)
{
    if (!file)
        return;
    elf_end(file->elf);
    munmap(file->image, file->size);
    vec_free(&file->segments);
    vec_free(&file->sections);
    free(file->build_id);
    free(file->path);
    free(file);
}

uint8_t *elf_file_new_image(size_t size)
{
    void *image = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return image == MAP_FAILED ? NULL : image;
}

size_t elf_file_section_named(const struct elf_file *file, const char *name)
{
    for (size_t i = 1; i < file->sections.count; i++)
        if (strcmp(file->sections.items[i].name, name) == 0)
            return i;
    return 0;
}

size_t elf_file_section_of_type(const struct elf_file *file, uint32_t type)
{
    for (size_t i = 1; i < file->sections.count; i++)
        if (elf_file_section_header(file, i).sh_type == type)
            return i;
    return 0;
}

GElf_Shdr elf_file_section_header(const struct elf_file *file, size_t index)
{
    GElf_Shdr header;
    return gelf_getshdr(elf_getscn(file->elf, index), &header) ? header : (GElf_Shdr){0};
}

const uint8_t *elf_file_section_bytes(const struct elf_file *file, size_t index)
{
    const GElf_Shdr header = elf_file_section_header(file, index);
    if (header.sh_type == SHT_NULL || header.sh_type == SHT_NOBITS ||
        header.sh_offset > file->size || header.sh_size > file->size - header.sh_offset)
        return NULL;
    return file->image + header.sh_offset;
}

const uint8_t *elf_file_bytes(const struct elf_file *file, uint64_t address, size_t *available)
{
    vec_for_each (segment, &file->segments) {
        if (segment->offset > file->size)
            continue;
        const uint64_t stored = LESSER(segment->file_size, file->size - segment->offset);
        const uint64_t distance = address - segment->address;
        if (distance < stored) {
            *available = stored - distance;
            return file->image + segment->offset + distance;
        }
    }
    *available = 0;
    return NULL;
}
