/* debug_file.c - searches the places that GDB's manual gives for separate debug files. */
#include "symbols/debug_file.h"

#include <elfutils/libdwelf.h>
#include <libdeflate.h>
#include <libgen.h>
#include <string.h>

/* What the file that is sought must have: this build ID or, if that is empty, this checksum. */
struct identity {
    const char *build_id;
    uint32_t checksum;
};

/* Takes over `path`. */
static struct elf_file *try_path(char *path, struct identity wanted)
{
    struct error ignored;
    struct elf_file *file = elf_file_open(path, &ignored);
    free(path);
    if (!file)
        return NULL;
    const bool matches = *wanted.build_id
                             ? strcmp(file->build_id, wanted.build_id) == 0
                             : libdeflate_crc32(0, file->image, file->size) == wanted.checksum;
    /* A debug link may name the stripped file itself, which has the same build ID. */
    if (matches &&
        (elf_file_section_of_type(file, SHT_SYMTAB) ||
         elf_file_section_named(file, ".debug_info") || elf_file_section_named(file, ".debug_str")))
        return file;
    elf_file_close(file);
    return NULL;
}

/* Tries `relative`, which it takes over, under each root folder of debug files. */
static struct elf_file *try_roots(char *relative, struct identity wanted)
{
    const char *extra = getenv("QUERN_DEBUG_PATH");
    char *roots = xasprintf("%s:/usr/lib/debug", extra ? extra : ""), *rest = NULL;
    struct elf_file *file = NULL;
    for (const char *root = strtok_r(roots, ":", &rest); root && !file;
         root = strtok_r(NULL, ":", &rest))
        file = try_path(xasprintf("%s/%s", root, relative), wanted);
    free(roots);
    free(relative);
    return file;
}

static struct elf_file *try_build_id(const char *id)
{
    if (strlen(id) <= 2)
        return NULL;
    return try_roots(xasprintf(".build-id/%.2s/%s.debug", id, id + 2), (struct identity){id, 0});
}

/* The folder that really holds `file`. The caller frees it. */
static char *real_folder(const struct elf_file *file)
{
    char *path = realpath(file->path, NULL);
    if (!path)
        path = xstrdup(file->path);
    char *folder = xstrdup(dirname(path));
    free(path);
    return folder;
}

struct elf_file *debug_file_find(const struct elf_file *file)
{
    struct elf_file *found = try_build_id(file->build_id);
    struct identity wanted = {.build_id = file->build_id};
    const char *name = found ? NULL : dwelf_elf_gnu_debuglink(file->elf, &wanted.checksum);
    if (!name)
        return found;
    char *folder = real_folder(file);
    found = try_path(xasprintf("%s/%s", folder, name), wanted);
    if (!found)
        found = try_path(xasprintf("%s/.debug/%s", folder, name), wanted);
    if (!found)
        found = try_roots(xasprintf("%s/%s", folder, name), wanted);
    free(folder);
    return found;
}

struct elf_file *debug_file_find_shared(const struct elf_file *file, const char *name,
                                        const char *build_id)
{
    char *folder = real_folder(file);
    struct elf_file *found =
        try_path(name[0] == '/' ? xstrdup(name) : xasprintf("%s/%s", folder, name),
                 (struct identity){build_id, 0});
    free(folder);
    return found ? found : try_build_id(build_id);
}
