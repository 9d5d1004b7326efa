/* roster.h - the processes and threads of a perf recording, by their ids. Set `importer` and zero
 * the rest. */
#pragma once

#include "trace/import/importer.h"

struct roster_entry {
    uint32_t tid, pid;
    const char *name;
    struct import_process *process; /* For the task whose id is that of its process; or NULL. */
    struct import_thread thread;    /* Once it has branched. */
};

struct roster {
    struct importer *importer;
    VEC(struct roster_entry) rows;
    struct row_index index;
};

/* Says which process a thread belongs to, and renames it unless `name` is NULL. Until then a
 * thread counts as a process of its own. */
void roster_describe(struct roster *roster, uint32_t pid, uint32_t tid, const char *name);
void roster_fork(struct roster *roster, uint32_t parent_pid, uint32_t pid, uint32_t tid);
/* The process starts over with nothing mapped. */
void roster_exec(struct roster *roster, uint32_t pid);

struct import_process *roster_process(struct roster *roster, uint32_t pid) NEVER_NULL;
struct import_thread roster_thread(struct roster *roster, uint32_t tid);

void roster_free(struct roster *roster);
