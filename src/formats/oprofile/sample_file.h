/* sample_file.h - one OProfile sample file: a header and a hash table from keys to counts. */
#pragma once

#include "formats/format.h"

#define OPROFILE_MAGIC "DAE\n"

/* In a call-graph file, the key holds the caller's key in its high half and the callee's below. */
struct oprofile_count {
    uint64_t key, count;
};

typedef VEC(struct oprofile_count) oprofile_counts;

struct oprofile_header {
    uint32_t period; /* Events per sample. */
    int64_t mtime;   /* Of the image; 0 if unknown. */
    bool is_kernel, callee_is_kernel;
};

/* Reads any version, byte order and ABI. Appends to `counts`, where a key may repeat. */
bool oprofile_parse(const struct input *input, struct oprofile_header *header,
                    oprofile_counts *counts, struct error *err);

/* Sorts by key and adds up the counts of equal keys. */
void oprofile_counts_merge(oprofile_counts *counts);
