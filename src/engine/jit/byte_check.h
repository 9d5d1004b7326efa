/* byte_check.h - guards the translation of code that can change without a system call. */
#pragma once

#include "engine/jit/cursor.h"

/* Compares the guest's bytes with those of the instructions, which are to be the next block. */
void emit_byte_check(struct cursor *cursor, const struct insn *insns, unsigned count);
