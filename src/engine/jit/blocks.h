/* blocks.h - translates one block and the branch that ends it. Needs the lock. */
#pragma once

#include "engine/jit/cursor.h"

/* Whether an instruction can run while the guest, or else the clock, has xmm15. */
bool insn_runs_with(const struct insn *insn, bool guest_vector);

/* Extends the chain by the block that starts with `first`, as a child of the cursor's path. */
bool translate_block(struct cursor *cursor, const struct insn *first, const struct code_span *span);
