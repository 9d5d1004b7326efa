/* roster.c - adds processes and threads to the trace as late as it can, when they have names. */
#include "trace/import/roster.h"

/* Valid until the next call. */
static struct roster_entry *task_of(struct roster *roster, uint32_t tid)
{
    const uint32_t row = vec_find(&roster->rows, &roster->index, &tid);
    if (row != INTERN_MISSING)
        return &roster->rows.items[row];
    vec_push(&roster->rows, (struct roster_entry){.tid = tid, .pid = tid, .name = ""});
    return &roster->rows.items[roster->rows.count - 1];
}

void roster_describe(struct roster *roster, uint32_t pid, uint32_t tid, const char *name)
{
    struct roster_entry *task = task_of(roster, tid);
    task->pid = pid;
    if (name)
        task->name = profile_string(places_names(trace_places(roster->importer->trace)), name);
}

struct import_process *roster_process(struct roster *roster, uint32_t pid)
{
    struct roster_entry *task = task_of(roster, pid);
    if (!task->process)
        task->process = importer_add_process(roster->importer, pid, 0, task->name);
    return task->process;
}

void roster_fork(struct roster *roster, uint32_t parent_pid, uint32_t pid, uint32_t tid)
{
    const char *name = task_of(roster, parent_pid)->name;
    roster_describe(roster, pid, tid, name);
    if (pid == parent_pid)
        return;
    const struct import_process *parent = roster_process(roster, parent_pid);
    struct import_process *child = importer_add_process(roster->importer, pid, parent_pid, name);
    vec_for_each (mapping, &parent->space.mappings)
        import_process_map(child, *mapping);
    task_of(roster, pid)->process = child;
}

void roster_exec(struct roster *roster, uint32_t pid)
{
    task_of(roster, pid)->process = NULL;
}

struct import_thread roster_thread(struct roster *roster, uint32_t tid)
{
    struct import_process *process = roster_process(roster, task_of(roster, tid)->pid);
    struct roster_entry *task = task_of(roster, tid);
    if (task->thread.owner != process) {
        if (task->thread.follower)
            follower_end(task->thread.follower, NULL, NULL);
        task->thread = importer_add_thread(roster->importer, process, tid, task->name);
    }
    return task->thread;
}

void roster_free(struct roster *roster)
{
    vec_free(&roster->rows);
    row_index_free(&roster->index);
}
