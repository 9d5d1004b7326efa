/* program.c - follows `#!` lines to an ELF file, as the kernel does. */
#include "engine/linux/program.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static bool read_at(int file, void *to, size_t size, uint64_t offset)
{
    return sys(SYS_pread64, file, to, size, offset) == (long)size;
}

const char *elf_read(struct elf_file *elf, int file)
{
    const Elf64_Ehdr *header = &elf->header;
    const char *damaged = "is a damaged ELF file";
    if (!read_at(file, &elf->header, sizeof *header, 0) || memcmp(header, ELFMAG, SELFMAG) != 0)
        return damaged;
    if (header->e_machine != EM_X86_64 && header->e_machine != EM_386)
        return "is for another kind of CPU than x86-64";
    if (header->e_ident[EI_CLASS] != ELFCLASS64)
        return "is a 32-bit program";
    if (header->e_type != ET_EXEC && header->e_type != ET_DYN)
        return "is an ELF file, but not a program";
    if (header->e_phentsize != sizeof *elf->segments || header->e_phnum > MAX_SEGMENTS ||
        !read_at(file, elf->segments, header->e_phnum * sizeof *elf->segments, header->e_phoff))
        return damaged;
    bool loads = false;
    elf->interpreter[0] = '\0';
    for (const Elf64_Phdr *at = elf->segments; at < elf->segments + header->e_phnum; at++) {
        loads |= at->p_type == PT_LOAD;
        if (at->p_type == PT_INTERP &&
            (at->p_filesz - 1 >= PATH_MAX ||
             !read_at(file, elf->interpreter, at->p_filesz, at->p_offset) ||
             elf->interpreter[at->p_filesz - 1]))
            return damaged;
    }
    return loads ? NULL : damaged;
}

static bool refuse(struct program *program, const char *obstacle, int status, bool runs_natively)
{
    sys(SYS_close, program->file);
    program->obstacle = obstacle;
    program->status = status;
    program->runs_natively = runs_natively;
    return false;
}

static bool is_blank(char letter)
{
    return letter == ' ' || letter == '\t';
}

static bool parse_script(struct script *script)
{
    char *at = script->line + 2, *end = at;
    while (*end && *end != '\n')
        end++;
    while (end > at && is_blank(end[-1]))
        end--;
    *end = '\0';
    while (is_blank(*at))
        at++;
    script->interpreter = at;
    while (*at && !is_blank(*at))
        at++;
    while (is_blank(*at))
        *at++ = '\0';
    script->argument = *at ? at : NULL;
    return *script->interpreter;
}

static bool changes_identity(int file, const struct stat *status)
{
    const long user = sys(SYS_geteuid);
    const bool sets_group = (status->st_mode & (S_ISGID | S_IXGRP)) == (S_ISGID | S_IXGRP);
    return (status->st_mode & S_ISUID && status->st_uid != user) ||
           (sets_group && status->st_gid != sys(SYS_getegid)) ||
           (user != 0 && sys(SYS_fgetxattr, file, "security.capability", NULL, 0) > 0);
}

static bool examine_elf(struct program *program, const struct stat *status)
{
    struct elf_file elf = {.header = {.e_machine = EM_NONE}};
    const char *obstacle = elf_read(&elf, program->file);
    if (obstacle)
        return refuse(program, obstacle, STATUS_CANNOT_RUN,
                      elf.header.e_ident[EI_CLASS] == ELFCLASS32 && elf.header.e_machine == EM_386);
    if (elf.interpreter[0] && sys(SYS_access, elf.interpreter, X_OK) != 0)
        return refuse(program, "needs a dynamic linker that was not found", STATUS_NOT_FOUND,
                      false);
    if (changes_identity(program->file, status))
        return refuse(program, "is setuid or has other privileges", STATUS_CANNOT_RUN, true);
    return true;
}

static bool open_program(struct program *program, int folder, const char *path, int flags,
                         struct stat *status)
{
    char by_descriptor[32];
    if (!*path && flags & AT_EMPTY_PATH) {
        text_format(by_descriptor, sizeof by_descriptor, "/proc/self/fd/%d", folder);
        path = by_descriptor;
        flags = 0;
    }
    const bool nested = program->script_count > 0;
    program->file = -1;
    if (sys(SYS_newfstatat, folder, path, status, flags & AT_SYMLINK_NOFOLLOW) != 0)
        return refuse(program, nested ? "names an interpreter that was not found" : "was not found",
                      STATUS_NOT_FOUND, false);
    long access = sys(SYS_faccessat2, folder, path, X_OK, AT_EACCESS);
    if (access == -ENOSYS || access == -EPERM)
        access = sys(SYS_faccessat, folder, path, X_OK);
    if (!S_ISREG(status->st_mode) || access != 0)
        return refuse(program,
                      nested ? "names an interpreter that is not executable" : "is not executable",
                      STATUS_CANNOT_RUN, false);
    program->file = (int)sys(SYS_openat, folder, path, O_RDONLY | O_CLOEXEC);
    return program->file >= 0 || refuse(program, "cannot be read", STATUS_CANNOT_RUN, true);
}

bool program_examine(struct program *program, int folder, const char *path, int flags,
                     bool like_shell)
{
    for (program->script_count = 0;; folder = AT_FDCWD, flags = 0) {
        struct stat status = {0};
        if (!open_program(program, folder, path, flags, &status))
            return false;
        char start[SCRIPT_LINE_SIZE + 1] = {0};
        const long size = sys(SYS_pread64, program->file, start, SCRIPT_LINE_SIZE, 0);
        if (memcmp(start, ELFMAG, SELFMAG) == 0)
            return examine_elf(program, &status);
        if (program->script_count == MAX_SCRIPT_DEPTH)
            return refuse(program, "has too many levels of interpreters", STATUS_CANNOT_RUN, false);
        const bool for_shell = like_shell && !program->script_count && (long)strlen(start) == size;
        struct script *script = &program->scripts[program->script_count++];
        if (start[0] == '#' && start[1] == '!')
            memcpy(script->line, start, sizeof start);
        else
            text_format(script->line, sizeof script->line, "#!%s", for_shell ? "/bin/sh" : "");
        if (!parse_script(script))
            return refuse(program, "is neither an ELF program nor a script", STATUS_CANNOT_RUN,
                          false);
        sys(SYS_close, program->file);
        path = script->interpreter;
    }
}
