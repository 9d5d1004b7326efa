/* script_syntax.h - takes apart the lines in which `perf script` prints branches. */
#pragma once

#include "base/span.h"
#include "disasm/disasm.h"

/* One end of a branch. Whatever was not printed is 0 or empty. */
struct script_end {
    bool has_address, has_offset;
    uint64_t address, offset;
    struct span symbol, object;
};

struct script_branch {
    struct script_end from, to;
    enum branch_kind kind;
    bool taken;
    struct span fields; /* What precedes it on its line, if it is the first. */
};

/* The fields that come first on a line. */
struct script_task {
    struct span name;
    uint32_t pid, tid; /* Equal if only one was printed; 0 if none was. */
};

struct script_task script_parse_task(struct span fields);

/* Reads "... FROM [symbol] [(object)] => TO [symbol] [(object)]". False if the line is not so. */
bool script_parse_arrow(struct span line, struct script_branch *branch);

/* Consumes `line` through its next "FROM/TO/P/-/-/..." entry. False if there is none. `first` says
 * that other fields may lie before it. */
bool script_next_entry(struct span *line, bool first, struct script_branch *branch);

/* Reads what follows PERF_RECORD_MMAP or MMAP2. False if it is malformed or maps no code. */
struct script_mapping {
    uint64_t pid, start, size, offset;
    struct span path;
};
bool script_parse_mapping(struct span text, struct script_mapping *mapping);

const char *span_find(struct span text, const char *word); /* NULL if absent. */
