/* unwind.h - walks a sample's copy of the user stack. */
#pragma once

#include "perf/modules.h"

typedef VEC(struct frame) frame_list;

/* The registers that unwinding needs, as sample_regs_user, or 0 for an unknown ELF machine. */
uint64_t unwind_register_mask(unsigned machine);

/* Appends the frames, innermost first; callers are at the last byte of their call instruction.
 * Returns whether the outermost frame was reached. `mask` says which registers the sample has. */
bool unwind_sample(struct modules *modules, const struct task_process *process, unsigned machine,
                   uint64_t mask, const struct perf_sample *sample, frame_list *frames);
