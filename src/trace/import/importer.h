/* importer.h - what the readers of recorded branches share: objects, processes and threads. */
#pragma once

#include "formats/input.h"
#include "trace/bts_file.h"
#include "trace/import/follower.h"
#include "trace/import/import.h"

struct import_process {
    struct trace_process *process;
    struct address_space space; /* A copy of its mappings. */
    VEC(struct follower *) followers;
};

struct import_thread {
    struct import_process *owner;
    struct follower *follower;
};

struct known_object {
    const char *path, *build_id; /* Interned. */
    struct trace_object *object;
};

struct importer {
    const struct import_options *options;
    struct trace *trace;
    enum trace_clock clock;
    struct follower_counts counts;

    struct trace_object *exe;          /* Or NULL. */
    VEC(struct trace_mapping) presets; /* From the options. Every process starts with these. */
    VEC(struct known_object) objects;
    struct row_index object_index;
    VEC(struct import_process *) processes;
};

/* Opens the objects that the options name. `records`, if not NULL, may show where they lie. */
bool importer_open_objects(struct importer *importer, const struct bts_records *records,
                           struct error *err);

/* The object that a recording knows by `path`. It is sought there, then beside the program and
 * beside the input. A `build_id` that is not empty must match. */
struct trace_object *importer_object(struct importer *importer, const char *path,
                                     const char *build_id) NEVER_NULL;

/* A mapping of the part of a file that starts at `offset`. */
struct trace_mapping importer_file_mapping(struct importer *importer, const char *path,
                                           const char *build_id, uint64_t start, uint64_t size,
                                           uint64_t offset);
/* A mapping of all of an object whose binary is at hand. */
struct trace_mapping whole_mapping(struct trace_object *object, uint64_t bias);

struct import_process *importer_add_process(struct importer *importer, uint32_t pid,
                                            uint32_t parent_pid, const char *command) NEVER_NULL;
struct import_thread importer_add_thread(struct importer *importer, struct import_process *owner,
                                         uint32_t tid, const char *name);
void import_process_map(struct import_process *process, struct trace_mapping mapping);

/* Follows one record, in which an address of 0 marks recording starting or stopping. */
void import_thread_record(struct import_thread thread, struct bts_record record);
/* Follows up to `count` records of `input`. Returns how many there were. */
size_t importer_follow_records(struct importer *importer, struct import_thread thread,
                               const struct input *input, struct bts_records *records,
                               size_t count);

/* Ends all threads if `complete` is set, and frees everything but the trace. */
void importer_finish(struct importer *importer, bool complete);

/* The readers. */
bool import_load_map(struct importer *importer, const struct input *map, const char *first_path,
                     size_t only_thread, struct error *err);
bool import_perf_script(struct importer *importer, const struct input *input, struct error *err);
bool import_perf_data(struct importer *importer, const struct input *input, struct error *err);

#define ALL_THREADS SIZE_MAX
