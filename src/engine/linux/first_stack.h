/* first_stack.h - the arguments, environment and auxiliary vector that a program starts with. */
#pragma once

#include <elf.h>

#include "engine/linux/loader.h"

/* What the kernel gave the engine, which becomes the guest's. */
struct first_stack {
    char **argv, **envp;
    Elf64_auxv_t *auxv;
    char *engine_variable; /* Or NULL. It is no longer in `envp`. */
};

/* Takes the engine's own traces out of the environment. */
struct first_stack first_stack_open(char **argv);
uint64_t first_stack_value(const struct first_stack *stack, uint64_t type);

/* Makes the auxiliary vector describe the guest, and returns its rsp. Needs the lock. */
guest_addr first_stack_finish(const struct first_stack *stack, const struct loaded *loaded,
                              const char *path);
