/* describe.h - the engine's only use of Zydis. */
#pragma once

#include "engine/x86/decode.h"
#include "engine/x86/emit.h"

/* Describes the instruction that `bytes` start with, or returns false if it is invalid. Any
 * instruction that starts with the same `*key_length` bytes has the same form; 0 promises nothing.
 * Leaves the guest's vector registers and FS as they were. */
bool insn_describe(const uint8_t bytes[INSN_BUFFER], struct insn_form *form, unsigned *key_length);

enum { MAX_ACCESSES = 3 };

/* Where an instruction touches memory, in terms of the registers before it. */
struct access {
    struct operand operand;
    enum { SEGMENT_NONE, SEGMENT_FS, SEGMENT_GS } segment;
    bool narrow;   /* The address has 32 bits. */
    uint16_t size; /* 0 if the instruction only names a cache line. */
};

/* Lists them as wire/stream.h describes, and returns how many there are. */
unsigned insn_accesses(const struct insn *insn, struct access accesses[MAX_ACCESSES]);
