/* limits.h - limits on memory, which are to bind the guest but not the engine. */
#pragma once

#include "engine/linux/task.h"

/* Sizes the translator for the limits that the process starts with. */
struct jit_limits limits_for_translator(const struct engine_settings *settings);
/* Whether a new program would have room for the translator beside it. */
bool limits_leave_room(void);
/* The size that the main stack may grow to, within reason. */
size_t limits_stack_size(void);

/* Makes the real limits those that the guest believes in, for a new program; and undoes that as
 * far as it can. */
void limits_before_exec(void);
void limits_after_exec(void);
