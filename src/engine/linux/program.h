/* program.h - finds out what exec would run, and whether the translator can. */
#pragma once

#include <elf.h>
#include <linux/limits.h>

#include "engine/rt/runtime.h"

enum { MAX_SCRIPT_DEPTH = 4, SCRIPT_LINE_SIZE = 256, MAX_SEGMENTS = 128 };

struct script {
    char line[SCRIPT_LINE_SIZE + 1];
    const char *interpreter, *argument; /* The second may be NULL. */
};

struct program {
    int file; /* The ELF file that is to be loaded. It closes on exec. */
    unsigned script_count;
    struct script scripts[MAX_SCRIPT_DEPTH]; /* That led to it, outermost first. */
    /* After a failure. */
    const char *obstacle;
    int status;
    bool runs_natively;
};

struct elf_file {
    Elf64_Ehdr header;
    Elf64_Phdr segments[MAX_SEGMENTS];
    char interpreter[PATH_MAX]; /* Empty if there is none. */
};

/* Takes the arguments of execveat(). With `like_shell`, text without `#!` is a script for sh. */
bool program_examine(struct program *program, int folder, const char *path, int flags,
                     bool like_shell);

/* Returns NULL, or why the file is no x86-64 program. */
const char *elf_read(struct elf_file *elf, int file);
