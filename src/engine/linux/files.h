/* files.h - the engine's two descriptors, which the guest cannot see or close. */
#pragma once

#include "engine/linux/task.h"

/* Moves a descriptor out of the range that programs usually use, and has it close on exec. */
int files_move_up(int file);

/* What stands in for the shared memory once the recorder has gone. */
int files_new_memory(void);
/* Receives the descriptors for a forked child. */
bool files_receive(int fresh[OWN_FILES]);
/* Takes them in place of the parent's. */
void files_replace(struct task *task, const int fresh[OWN_FILES]);

/* Lets the engine open a few files even if the guest has used up its own limit. Returns what
 * files_restore_limit() needs. */
uint64_t files_raise_limit(void);
void files_restore_limit(uint64_t limit);
