/* frame_rules.h - call frame information: how to find a caller's registers from its callee's. */
#pragma once

#include "symbols/binary.h"

enum { FRAME_REGISTERS = 32 };

/* Numbered as DWARF numbers them. */
struct frame_registers {
    uint64_t values[FRAME_REGISTERS];
    uint32_t known; /* A bit for each. */
};

/* A copy of the program's little-endian stack. */
struct stack_memory {
    uint64_t address;
    const uint8_t *bytes;
    size_t size;
    unsigned word_size;
};

bool stack_memory_read(const struct stack_memory *stack, uint64_t address, uint64_t *word);

struct frame_rule;

/* The rule for the instruction at a link address, from .eh_frame or .debug_frame, or NULL. It
 * belongs to the binary. */
const struct frame_rule *binary_frame_rule(struct binary *binary, uint64_t address);

/* Whether this is a signal trampoline, whose caller was interrupted and made no call. */
bool frame_rule_is_signal(const struct frame_rule *rule);

enum frame_step { FRAME_HAS_CALLER, FRAME_IS_OUTERMOST, FRAME_UNKNOWN };

/* Replaces `registers` and `*pc` with the caller's, if the result is FRAME_HAS_CALLER. */
enum frame_step frame_rule_apply(const struct frame_rule *rule, const struct stack_memory *stack,
                                 unsigned stack_pointer, struct frame_registers *registers,
                                 uint64_t *pc);
