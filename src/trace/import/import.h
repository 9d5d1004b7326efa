/* import.h - rebuilds a trace from a file of recorded branches, of any kind. */
#pragma once

#include "trace/trace.h"

/* An object that the user says is loaded. */
struct import_load {
    const char *path;
    bool has_address;
    uint64_t address; /* Of its first segment's page. */
};

struct import_options {
    const char *path; /* "-" is standard input. */
    const char *exe;  /* Or NULL. */
    const struct import_load *loads;
    size_t load_count;
    bool clock_chosen; /* If not, branches are counted when no binary can be at hand. */
};

/* Reads the input and writes the whole trace. On failure, older outputs stay as they were. */
bool trace_import(const struct import_options *options, const struct trace_options *output,
                  struct error *err);
