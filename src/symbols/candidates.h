/* candidates.h - claims that a function starts somewhere, before they are reconciled. */
#pragma once

#include "symbols/binary_private.h"

/* Among candidates with one start, the earlier origin names the function. */
enum origin {
    FROM_PLT,
    FROM_OTHER_PLT,
    FROM_FUNCTION_SYMBOL,
    FROM_IFUNC_SYMBOL, /* The code is the resolver, not the function that the symbol names. */
    FROM_LABEL,        /* A symbol without a type. */
    FROM_UNNAMED,
};

struct candidate {
    uint64_t start;
    const char *name; /* NULL unless from a symbol. */
    uint32_t size;    /* 0 if unknown. */
    uint8_t origin;
    uint8_t binding;  /* STB_LOCAL and the like. */
    bool old_version; /* Kept for old programs only, as cfree is. */
};

typedef VEC(struct candidate) candidate_list;

void candidates_from_symbols(struct binary *binary, candidate_list *list);
void candidates_from_eh_frame(const struct elf_file *file, candidate_list *list);
void candidates_from_go_table(const struct elf_file *file, candidate_list *list);
