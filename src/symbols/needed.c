/* needed.c - reads the dynamic section and searches as the dynamic linker does. */
#include "symbols/needed.h"

#include <unistd.h>

#include "base/span.h"
#include "symbols/binary_private.h"

/* The first string under `tag`; if `wanted` is given, the first that starts with it. */
static const char *dynamic_string(const struct elf_file *file, int64_t tag, const char *wanted)
{
    const size_t section = elf_file_section_of_type(file, SHT_DYNAMIC);
    Elf_Data *data = section ? elf_getdata(elf_getscn(file->elf, section), NULL) : NULL;
    GElf_Dyn entry;
    for (int i = 0; data && gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++) {
        if (entry.d_tag != tag)
            continue;
        const size_t strings = elf_file_section_header(file, section).sh_link;
        const char *text = elf_strptr(file->elf, strings, entry.d_un.d_val);
        if (text && (!wanted || strncmp(basename(text), wanted, strlen(wanted)) == 0))
            return text;
    }
    return NULL;
}

static char *search(const char *folders, const char *program, const char *name)
{
    const int origin = (int)(basename(program) - program);
    for (struct span rest = span_of(folders ? folders : ""); !span_is_empty(rest);) {
        struct span folder = span_until(&rest, ':');
        const bool relative = span_take(&folder, "$ORIGIN") || span_take(&folder, "${ORIGIN}");
        char *path = xasprintf("%.*s%s%.*s/%s", relative ? origin : 0, program, relative ? "." : "",
                               (int)span_length(folder), folder.at, name);
        if (access(path, R_OK) == 0)
            return path;
        free(path);
    }
    return NULL;
}

char *binary_find_needed(const struct binary *binary, const char *name)
{
    const char *needed = binary->file ? dynamic_string(binary->file, DT_NEEDED, name) : NULL;
    if (!needed || strchr(needed, '/'))
        return needed ? xstrdup(needed) : NULL;
    const char *const lists[] = {
        dynamic_string(binary->file, DT_RPATH, NULL),
        getenv("LD_LIBRARY_PATH"),
        dynamic_string(binary->file, DT_RUNPATH, NULL),
        "/usr/local/lib:/usr/lib64:/usr/lib/x86_64-linux-gnu:/usr/lib/aarch64-linux-gnu:/usr/lib",
    };
    char *path = NULL;
    for (size_t i = 0; i < COUNT_OF(lists) && !path; i++)
        path = search(lists[i], binary->path, needed);
    return path;
}
