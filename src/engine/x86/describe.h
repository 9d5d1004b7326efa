/* describe.h - the engine's only use of Zydis. */
#pragma once

#include "engine/x86/decode.h"

/* Describes the instruction that `bytes` start with, or returns false if it is invalid. Any
 * instruction that starts with the same `*key_length` bytes has the same form; 0 promises nothing.
 * Leaves the guest's vector registers and FS as they were. */
bool insn_describe(const uint8_t bytes[INSN_BUFFER], struct insn_form *form, unsigned *key_length);
