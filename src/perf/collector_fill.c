/* collector_fill.c - names the frames that a collector has counted, and builds the profile. */
#include <inttypes.h>
#include <stdio.h>

#include "perf/collector.h"
#include "profile/sampled.h"
#include "resolve/resolver.h"

struct named_module {
    struct resolver *resolver;
    uint64_t shift;
};

/* The arrays hold the profile's id for each row of the collector's, or 0 until it is needed. */
struct filling {
    struct collector *collector;
    struct profile *profile;
    struct named_module *modules;
    uint32_t *locations, *stacks;
    VEC(uint32_t) pending;
};

static struct named_module name_module(struct filling *filling, uint32_t number)
{
    struct profile *profile = filling->profile;
    struct modules *modules = &filling->collector->modules;
    const struct module *module = &modules->list.items[number];
    struct named_module named;
    struct binary *binary = modules_symbols(modules, number, &named.shift);
    if (binary) {
        named.resolver = resolver_new(profile, binary, binary_path(binary));
    } else {
        const struct profile_object object = {.path = module->path, .build_id = module->build_id};
        named.resolver = resolver_for_object(profile, NULL, profile_object(profile, object));
    }
    return named;
}

static struct profile_location locate(struct filling *filling, struct frame frame)
{
    if (frame.module == MODULE_CUT_STACK)
        return (struct profile_location){
            .function = profile_function(filling->profile,
                                         (struct profile_function){.name = "[cut stack]"})};
    struct named_module *module = &filling->modules[frame.module];
    if (!module->resolver)
        *module = name_module(filling, frame.module);
    return resolver_locate(module->resolver, frame.address + module->shift, 0);
}

static uint32_t stack_id(struct filling *filling, uint32_t stack)
{
    const struct collector *collector = filling->collector;
    for (uint32_t outer = stack; outer && !filling->stacks[outer];
         outer = collector->stacks.items[outer].parent)
        vec_push(&filling->pending, outer);
    while (filling->pending.count) {
        const uint32_t next = filling->pending.items[--filling->pending.count];
        const struct stack_row row = collector->stacks.items[next];
        uint32_t *location = &filling->locations[row.frame];
        if (!*location)
            *location = profile_location(filling->profile,
                                         locate(filling, collector->frames.items[row.frame]));
        filling->stacks[next] = profile_stack(
            filling->profile, (struct profile_stack){filling->stacks[row.parent], *location});
    }
    return filling->stacks[stack];
}

static uint32_t part_id(struct profile *profile, const struct tasks *tasks, uint32_t number)
{
    const struct task_thread *thread = &tasks->threads.items[number];
    const struct task_process *process = &tasks->processes.items[thread->process];
    if (process->pid == PERF_NO_TASK)
        return 0;
    const uint32_t process_id = profile_process(
        profile, (struct profile_process){process->command, process->pid, process->parent_pid});
    const uint32_t thread_id =
        profile_thread(profile, (struct profile_thread){thread->name, process_id, thread->tid});
    return profile_part(profile, (struct profile_part){.thread = thread_id});
}

/* Reports rank by the first event, so those without samples are left out, unless all are. */
static bool add_events(const struct collector *collector, struct profile *profile,
                       struct sampled_event *sampled)
{
    const struct perf_events *events = collector->events;
    bool *used = xcalloc(events->list.count, sizeof *used), fits = true;
    vec_for_each (row, &collector->samples)
        used[row->event] = true;
    used[0] |= collector->samples.count == 0;
    for (size_t i = 0; fits && i < events->list.count; i++)
        fits =
            !used[i] || sampled_event_add(profile, events->list.items[i].name, true, &sampled[i]);
    free(used);
    return fits;
}

static void set_number(struct profile *profile, const char *key, uint64_t number)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, number);
    profile_set_fact(profile, key, text);
}

static void add_samples(struct filling *filling, uint32_t pid, const struct sampled_event *sampled)
{
    const struct collector *collector = filling->collector;
    const struct tasks *tasks = &collector->tasks;
    struct tally tally = {.profile = filling->profile};
    uint64_t cut = 0;
    vec_for_each (row, &collector->samples) {
        if (pid != ALL_PROCESSES &&
            pid != tasks->processes.items[tasks->threads.items[row->thread].process].pid)
            continue;
        struct profile_sample sample = {.part = part_id(filling->profile, tasks, row->thread)};
        sample.stack = stack_id(filling, row->stack);
        sampled_tally(&tally, sample, sampled[row->event], row->count, row->period);
        cut += row->cut;
    }
    tally_free(&tally);
    set_number(filling->profile, "lost samples", collector->lost);
    if (collector->unwound)
        set_number(filling->profile, "cut stacks", cut);
    if (collector->throttled)
        set_number(filling->profile, "times throttled", collector->throttled);
    filling->profile->overflowed |= collector->overflowed;
}

bool collector_fill(struct collector *collector, uint32_t pid, struct profile *profile,
                    struct error *err)
{
    if (collector->tasks.too_many_mappings)
        return error_set(err, "the processes have more than %d mappings of code at once",
                         TASKS_MOST_MAPPINGS);
    struct sampled_event *sampled = xcalloc(collector->events->list.count, sizeof *sampled);
    if (!add_events(collector, profile, sampled)) {
        free(sampled);
        return error_set(err, "more than %d events have samples", PROFILE_MAX_EVENTS / 2);
    }
    struct filling filling = {
        .collector = collector,
        .profile = profile,
        .modules = xcalloc(collector->modules.list.count, sizeof *filling.modules),
        .locations = xcalloc(collector->frames.count, sizeof *filling.locations),
        .stacks = xcalloc(collector->stacks.count, sizeof *filling.stacks),
    };
    add_samples(&filling, pid, sampled);
    for (size_t i = 0; i < collector->modules.list.count; i++)
        resolver_free(filling.modules[i].resolver);
    free(filling.modules);
    free(filling.locations);
    free(filling.stacks);
    vec_free(&filling.pending);
    free(sampled);
    return true;
}
