/* collector.c - counts samples by thread, stack and event. */
#include "perf/collector.h"

#include "base/macros.h"

void collector_start(struct collector *collector, struct perf_events *events, unsigned machine,
                     struct module_source source)
{
    *collector = (struct collector){.events = events, .machine = machine};
    modules_start(&collector->modules, source);
    vec_push(&collector->stacks, {.frame = UINT32_MAX});
    tasks_process(&collector->tasks, PERF_NO_TASK);
}

void collector_free(struct collector *collector)
{
    tasks_free(&collector->tasks);
    modules_free(&collector->modules);
    vec_free(&collector->frames);
    vec_free(&collector->stacks);
    vec_free(&collector->samples);
    vec_free(&collector->counters);
    vec_free(&collector->walked);
    row_index_free(&collector->frame_index);
    row_index_free(&collector->stack_index);
    row_index_free(&collector->sample_index);
    row_index_free(&collector->counter_index);
}

/* Returns the number of the row whose first `key_size` bytes are those of `row`, added if new. */
#define INTERN_ROW(vec, index, row, key_size)                                                      \
    ({                                                                                             \
        uint32_t found_ =                                                                          \
            row_index_find(index, (vec)->items, (vec)->count, sizeof(row), &(row), key_size);      \
        if (found_ == INTERN_MISSING) {                                                            \
            found_ = (vec)->count;                                                                 \
            vec_push(vec, row);                                                                    \
        }                                                                                          \
        found_;                                                                                    \
    })

static bool is_kernel(uint16_t misc)
{
    return (misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
}

static void add_frame(struct collector *collector, const struct task_process *process, bool kernel,
                      uint64_t address)
{
    const struct task_process *space = kernel ? &collector->tasks.processes.items[0] : process;
    vec_push(&collector->walked, modules_locate(&collector->modules, space, address));
}

/* Each stretch of a chain starts with a marker and an exact address. Return addresses follow. */
static void add_callchain(struct collector *collector, const struct task_process *process,
                          const struct perf_record *record, bool only_kernel)
{
    bool kernel = is_kernel(record->misc), exact = true;
    for (struct cursor chain = record->sample.callchain; chain.left;) {
        const uint64_t entry = cursor_u64(&chain);
        if (entry >= (uint64_t)PERF_CONTEXT_MAX) {
            kernel = entry == (uint64_t)PERF_CONTEXT_KERNEL;
            exact = true;
        } else if (entry && (kernel || !only_kernel)) {
            /* With a precise event, the sample's own address is better than the chain's. */
            const bool innermost = !collector->walked.count && kernel == is_kernel(record->misc);
            add_frame(collector, process, kernel,
                      innermost && record->sample.ip ? record->sample.ip : entry - !exact);
            exact = false;
        }
    }
}

/* Fills `walked`, and returns whether the stack is whole as far as can be told. */
static bool walk_stack(struct collector *collector, const struct task_process *process,
                       const struct perf_record *record)
{
    const struct perf_sample *sample = &record->sample;
    const struct perf_event_attr *attr = &collector->events->list.items[record->event].attr;
    const bool unwinds = sample->registers.left && attr->sample_type & PERF_SAMPLE_STACK_USER;
    collector->walked.count = 0;
    add_callchain(collector, process, record, unwinds);
    if (!collector->walked.count && is_kernel(record->misc))
        add_frame(collector, process, true, sample->ip);
    collector->unwound |= unwinds;
    const bool whole =
        !unwinds || unwind_sample(&collector->modules, process, collector->machine,
                                  attr->sample_regs_user, sample, &collector->walked);
    if (!collector->walked.count)
        add_frame(collector, process, false, sample->ip);
    if (!whole)
        vec_push(&collector->walked, {.module = MODULE_CUT_STACK});
    return whole;
}

static uint32_t intern_stack(struct collector *collector)
{
    struct stack_row row = {0};
    for (size_t i = collector->walked.count; i-- > 0;) {
        const struct frame frame = collector->walked.items[i];
        row.frame = INTERN_ROW(&collector->frames, &collector->frame_index, frame, sizeof frame);
        row.parent = INTERN_ROW(&collector->stacks, &collector->stack_index, row, sizeof row);
    }
    return row.parent;
}

static void count_sample(struct collector *collector, struct sample_row key, uint64_t period,
                         bool whole)
{
    const uint32_t found = INTERN_ROW(&collector->samples, &collector->sample_index, key,
                                      offsetof(struct sample_row, event) + sizeof key.event);
    struct sample_row *row = &collector->samples.items[found];
    row->count++;
    row->cut += !whole;
    collector->overflowed |= __builtin_add_overflow(row->period, period, &row->period);
}

/* When a group's leader samples for all, each member's period is the rise in its count. */
static void count_group(struct collector *collector, struct sample_row key,
                        const struct perf_sample *sample, bool whole)
{
    struct perf_events *events = collector->events;
    for (struct cursor counters = sample->counters; counters.left;) {
        struct cursor member = cursor_take(&counters, 1, sample->counter_size);
        const uint64_t value = cursor_u64(&member);
        const struct counter_row fresh = {.id = cursor_u64(&member)};
        const uint32_t id_row = vec_find(&events->ids, &events->id_index, &fresh.id);
        if (id_row == INTERN_MISSING)
            continue;
        const uint32_t row =
            INTERN_ROW(&collector->counters, &collector->counter_index, fresh, sizeof fresh.id);
        uint64_t *last = &collector->counters.items[row].value;
        key.event = events->ids.items[id_row].event;
        if (value > *last)
            count_sample(collector, key, value - *last, whole);
        *last = value;
    }
}

static void add_sample(struct collector *collector, const struct perf_record *record)
{
    struct tasks *tasks = &collector->tasks;
    struct sample_row key = {.thread = tasks_thread(tasks, record->pid, record->tid),
                             .event = record->event};
    const bool whole = walk_stack(
        collector, &tasks->processes.items[tasks->threads.items[key.thread].process], record);
    key.stack = intern_stack(collector);
    if (record->sample.counters.left)
        count_group(collector, key, &record->sample, whole);
    else
        count_sample(collector, key, record->sample.period, whole);
}

static void add_mapping(struct collector *collector, const struct perf_record *record,
                        const char *build_id)
{
    const struct perf_mapping *mapping = &record->mapping;
    if (!mapping->executable)
        return;
    char *own_id = build_id_text(mapping->build_id.at, mapping->build_id.left);
    const uint32_t module = modules_add(&collector->modules, record, *own_id ? own_id : build_id);
    free(own_id);
    const uint64_t end = mapping->start + LESSER(mapping->size, UINT64_MAX - mapping->start);
    tasks_map(&collector->tasks, is_kernel(record->misc) ? PERF_NO_TASK : record->pid,
              (struct code_mapping){mapping->start, end, mapping->offset, module});
}

void collector_add(struct collector *collector, const struct perf_record *record,
                   const char *build_id)
{
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        add_sample(collector, record);
        break;
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        add_mapping(collector, record, build_id);
        break;
    case PERF_RECORD_COMM:
        tasks_rename(&collector->tasks, record);
        break;
    case PERF_RECORD_FORK:
        tasks_fork(&collector->tasks, record);
        break;
    case PERF_RECORD_EXIT:
        tasks_exit(&collector->tasks, record);
        break;
    case PERF_RECORD_LOST:
        collector->lost += record->lost;
        break;
    case PERF_RECORD_LOST_SAMPLES:
        /* Those without a time are perf's closing summary of what was reported already. */
        collector->lost += record->time ? record->lost : 0;
        break;
    case PERF_RECORD_THROTTLE:
        collector->throttled++;
        break;
    default:
        break;
    }
}
