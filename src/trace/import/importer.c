/* importer.c - the processes and threads of an import. */
#include "trace/import/importer.h"

#include "base/macros.h"

enum { RECORDS_AT_A_TIME = 1 << 16 };

struct import_process *importer_add_process(struct importer *importer, uint32_t pid,
                                            uint32_t parent_pid, const char *command)
{
    struct import_process *process = xcalloc(1, sizeof *process);
    process->process = trace_add_process(importer->trace, pid, parent_pid, command);
    vec_push(&importer->processes, process);
    vec_for_each (mapping, &importer->presets)
        import_process_map(process, *mapping);
    return process;
}

struct import_thread importer_add_thread(struct importer *importer, struct import_process *owner,
                                         uint32_t tid, const char *name)
{
    struct trace_thread *thread = trace_add_thread(owner->process, tid, name);
    struct follower *follower = follower_new(thread, importer->clock, &importer->counts);
    vec_push(&owner->followers, follower);
    return (struct import_thread){owner, follower};
}

void import_process_map(struct import_process *process, struct trace_mapping mapping)
{
    if (!mapping.object || address_space_find(&process->space, mapping.start))
        vec_for_each (follower, &process->followers)
            follower_flush(*follower);
    address_space_map(&process->space, mapping);
    trace_map(process->process, mapping);
}

void import_thread_record(struct import_thread thread, struct bts_record record)
{
    struct trace_process *process = thread.owner->process;
    if (record.from && record.to)
        follower_branch(thread.follower,
                        &(struct recorded_branch){trace_place(process, record.from),
                                                  trace_place(process, record.to),
                                                  .counter = record.counter});
    else if (record.from)
        follower_pause(thread.follower, trace_place(process, record.from));
    else if (record.to)
        follower_start(thread.follower, trace_place(process, record.to), 0);
}

size_t importer_follow_records(struct importer *importer, struct import_thread thread,
                               const struct input *input, struct bts_records *records, size_t count)
{
    count = LESSER(count, records->left);
    for (size_t left = count; left > 0 && trace_is_healthy(importer->trace);) {
        const uint8_t *first = records->next;
        struct bts_record record;
        for (size_t batch = LESSER(left, (size_t)RECORDS_AT_A_TIME); batch > 0; batch--, left--) {
            bts_records_next(records, &record);
            record.counter = records->extended ? record.counter : 0;
            import_thread_record(thread, record);
        }
        input_done_with(input, first - input->data, records->next - input->data);
    }
    return count;
}

void importer_finish(struct importer *importer, bool complete)
{
    vec_for_each (process, &importer->processes) {
        vec_for_each (follower, &(*process)->followers) {
            if (complete)
                follower_end(*follower, NULL, NULL);
            follower_free(*follower);
        }
        vec_free(&(*process)->followers);
        address_space_free(&(*process)->space);
        free(*process);
    }
    vec_free(&importer->processes);
    vec_free(&importer->presets);
    vec_free(&importer->objects);
    row_index_free(&importer->object_index);
}
