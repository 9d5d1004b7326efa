/* writer.h - what the sink tells a writer, and what a writer may see of the sink. */
#pragma once

#include "trace/trace.h"

struct trace_process {
    struct trace *trace;
    size_t index; /* In order of addition, from 0. */
    uint32_t pid, parent_pid;
    const char *command;
    struct address_space space;
};

struct trace_frame {
    struct place *site, *entry;
    enum trace_manner manner;
    bool counted; /* It passed the filter for objects, so it adds to the depth. */
    bool shown;
};

struct trace_thread {
    struct trace_process *process;
    size_t index; /* Among all threads of the trace. */
    uint32_t tid;
    const char *name;

    VEC(struct trace_frame) frames;
    size_t depth;           /* The counted frames. */
    struct place *position; /* Where the last branch led; NULL while the thread is not running. */
    uint64_t clock;         /* Of the last event. */
};

/* Writers get the events that pass the filters, with these changes. A RETURN closes one frame,
 * whose entry is in `to`; every CALL and OPEN gets one, also when it is cut off. An OPEN has the
 * place of its caller in `from`. During a call or return, the thread's depth excludes that frame.
 * During any event, its position and clock are still those from before. */
struct trace_writer {
    void (*write)(struct trace_writer *writer, const struct trace_thread *thread,
                  const struct trace_event *event);
    /* These three may be NULL. */
    void (*add_process)(struct trace_writer *writer, const struct trace_process *process);
    void (*add_thread)(struct trace_writer *writer, const struct trace_thread *thread);
    void (*map)(struct trace_writer *writer, const struct trace_process *process,
                const struct trace_mapping *mapping);
    /* Frees the writer. Puts its output in place if `keep` is set, and may fail in that. */
    bool (*close)(struct trace_writer *writer, bool keep, struct error *err);
    struct write_status {
        bool failed;
        struct error cause; /* The first. */
    } status;
};

/* On failure each returns NULL and fills `err`. */
typedef struct trace_writer *trace_writer_open(const struct trace_options *options,
                                               struct places *places, struct error *err);
trace_writer_open text_writer_open, perfetto_writer_open, bts_writer_open, profile_writer_open;

static inline const char *trace_clock_name(enum trace_clock clock)
{
    return clock == CLOCK_OF_INSTRUCTIONS ? "Ir" : "branches";
}
