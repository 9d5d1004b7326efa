/* frame_expression.h - evaluates the DWARF expressions of call frame information. */
#pragma once

#include <elfutils/libdw.h>

#include "symbols/frame_rules.h"

struct frame_state {
    const struct frame_registers *registers;
    const struct stack_memory *stack;
    uint64_t frame_address; /* The CFA, once it is known. */
};

/* False if it needs something unknown, or an operation that unwinding has no use for. */
bool frame_expression_evaluate(const Dwarf_Op *operations, size_t count,
                               const struct frame_state *state, uint64_t *result);
