/* exec.h - a new program starts as a new engine. */
#pragma once

#include "engine/linux/program.h"
#include "engine/linux/task.h"

/* `engine` is this executable's path. */
void exec_start(const char *engine);

/* Starts the engine again, for a program that turned out to be a script. */
_Noreturn void exec_script(const struct program *program, const char *path, char **argv,
                           char **envp, int socket);
/* Frees what a child of vfork has left in this memory on its way out. */
void exec_free_memory(struct task *task);
