/* disasm.h - decodes one machine instruction: its length, its effect on control flow, its text.
 * Any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { DISASM_MAX_LENGTH = 15, DISASM_TEXT_SIZE = 256 };

enum disasm_mode { DISASM_X86_64, DISASM_X86_32 };
enum disasm_syntax { DISASM_ATT, DISASM_INTEL };

enum branch_kind {
    BRANCH_NONE,
    BRANCH_JUMP,
    BRANCH_CONDITIONAL, /* Also loop, jrcxz and xbegin. */
    BRANCH_CALL,
    BRANCH_RETURN,
    BRANCH_SYSTEM_CALL,   /* syscall, sysenter */
    BRANCH_INTERRUPT,     /* int, int3, into */
    BRANCH_SYSTEM_RETURN, /* sysret, sysexit, iret */
};

struct instruction {
    unsigned length;
    enum branch_kind branch;
    bool indirect;   /* A jump or call through a register or memory. */
    bool far;        /* A jump, call or return that loads a code segment. */
    uint64_t target; /* Of a direct branch, or 0. */
    uint64_t memory; /* The address of an absolute or rip-relative operand, or 0. */
};

/* Finds the mode for an ELF machine number. False if its code cannot be decoded. */
bool disasm_mode_of(unsigned elf_machine, enum disasm_mode *mode);

/* Each decodes the instruction at the start of `bytes`, which runs at `address`, and returns false
 * if it is invalid or cut off. */
bool disasm_decode(enum disasm_mode mode, const uint8_t *bytes, size_t size, uint64_t address,
                   struct instruction *instruction);
bool disasm_text(enum disasm_mode mode, enum disasm_syntax syntax, const uint8_t *bytes,
                 size_t size, uint64_t address, char text[DISASM_TEXT_SIZE]);
