/* text_writer.c - an indented tree of calls and returns. */
#include <inttypes.h>

#include "base/escape.h"
#include "trace/writers/stream.h"

/* Deeper lines state their depth instead, or the output would grow with the square of it. */
enum { DEEPEST_INDENT = 4096 };

struct text_writer {
    struct trace_writer writer;
    struct stream out;
    const struct profile *names;
    const char *clock_name;
    size_t thread_count;
    const struct trace_thread *current;
};

static char *spell_function(const struct profile *names, struct place *place)
{
    if (!place->function)
        return xstrdup("");
    const uint32_t real = place_location(place)->function;
    char offset[24] = "";
    if (place->address != place->function)
        snprintf(offset, sizeof offset, "+%" PRIu64, place->address - place->function);
    return xasprintf(" <%s%s%s%s>", place->inlined ? place_name(place) : "",
                     place->inlined ? " @ " : "", names->functions.items[real].name, offset);
}

/* Gives the line in the function that is named, not one in code that was inlined into it. */
static char *spell_source(const struct profile *names, struct place *place)
{
    const struct profile_location *location = place_location(place);
    uint32_t file = location->file, line = location->line;
    for (uint32_t id = location->inlined; id > place->inlined;) {
        const struct profile_inline *step = &names->inlines.items[id];
        file = step->line ? step->file : file;
        line = step->line ? step->line : line;
        id = step->parent;
    }
    if (line)
        return xasprintf(" at %s:%" PRIu32, basename(names->files.items[file].path), line);
    return *place->object->path ? xasprintf(" in %s", basename(place->object->path)) : xstrdup("");
}

static void make_label(const struct profile *names, struct place *place)
{
    char address[24] = "";
    if (!place->made_up)
        snprintf(address, sizeof address, " 0x%016" PRIx64, place->address);
    char *function = spell_function(names, place), *source = spell_source(names, place);
    char *raw = xasprintf("%s%s%s", address, function, source);
    char *label = escape_terminal(raw);
    place_set_label(place, label);
    free(function);
    free(source);
    free(raw);
    free(label);
}

static inline void add_place(struct text_writer *self, const char *words, struct place *place)
{
    if (!place->label.text)
        make_label(self->names, place);
    stream_add_text(&self->out, words);
    stream_add(&self->out, place->label.text, place->label.length);
}

static void start_line(struct text_writer *self, const struct trace_thread *thread, size_t depth)
{
    if (thread != self->current && self->thread_count > 1) {
        char *name = escape_terminal(*thread->name ? thread->name : thread->process->command);
        stream_print(&self->out, "=== thread %" PRIu32 " of process %" PRIu32 "%s%s\n", thread->tid,
                     thread->process->pid, *name ? ": " : "", name);
        free(name);
    }
    self->current = thread;
    if (depth <= DEEPEST_INDENT) {
        stream_add_blanks(&self->out, 2 * depth);
    } else {
        stream_add_text(&self->out, "[depth ");
        stream_add_decimal(&self->out, depth);
        stream_add_text(&self->out, "] ");
    }
}

static const char *remark_on(const struct trace_event *event)
{
    static const char *const remarks[] = {
        [TRACE_BY_TAIL_CALL] = "tail call", [TRACE_BY_SIGNAL] = "signal",
        [TRACE_BY_INLINING] = "inlined",    [TRACE_BY_UNWINDING] = "unwound",
        [TRACE_BY_CUTTING_OFF] = NULL,
    };
    if (event->manner == TRACE_BY_SWITCH)
        return event->kind == TRACE_RETURN ? "suspended"
               : event->kind == TRACE_CALL ? "new stack"
                                           : "resumed";
    return event->note ? event->note : remarks[event->manner];
}

static void end_line(struct text_writer *self, const struct trace_event *event)
{
    stream_add_text(&self->out, " (");
    stream_add_text(&self->out, self->clock_name);
    stream_add_text(&self->out, "=");
    stream_add_decimal(&self->out, event->clock);
    const char *remark = remark_on(event);
    if (remark) {
        stream_add_text(&self->out, ") [");
        stream_add_text(&self->out, remark);
    }
    stream_add(&self->out, remark ? "]\n" : ")\n", 2);
}

static void write_event(struct trace_writer *writer, const struct trace_thread *thread,
                        const struct trace_event *event)
{
    struct text_writer *self = (struct text_writer *)writer;
    if ((event->kind == TRACE_END && !event->to) || event->manner == TRACE_BY_CUTTING_OFF)
        return;
    start_line(self, thread, thread->depth + (event->kind == TRACE_RETURN));
    switch (event->kind) {
    case TRACE_BEGIN:
        add_place(self, "Start in", event->to);
        break;
    case TRACE_OPEN:
        add_place(self, "Already in", event->to);
        break;
    case TRACE_CALL:
        add_place(self, "Call to", event->to);
        break;
    case TRACE_RETURN:
        add_place(self, "Return from", event->from);
        break;
    case TRACE_END:
        add_place(self, "Stop at", event->to);
        break;
    case TRACE_STRAY:
        add_place(self, "*** branch from", event->from);
        add_place(self, " to", event->to);
        break;
    default:
        stream_add_text(&self->out, "*** gap");
        break;
    }
    end_line(self, event);
}

static void add_thread(struct trace_writer *writer, const struct trace_thread *thread)
{
    ((struct text_writer *)writer)->thread_count = thread->index + 1;
}

static bool close_writer(struct trace_writer *writer, bool keep, struct error *err)
{
    const bool ok = stream_close(&((struct text_writer *)writer)->out, keep, err);
    free(writer);
    return ok;
}

struct trace_writer *text_writer_open(const struct trace_options *options, struct places *places,
                                      struct error *err)
{
    struct text_writer *self = xcalloc(1, sizeof *self);
    *self = (struct text_writer){
        .writer = {.write = write_event, .add_thread = add_thread, .close = close_writer},
        .names = places_names(places),
        .clock_name = trace_clock_name(options->clock),
    };
    if (stream_open(&self->out, options->path, &self->writer.status, err))
        return &self->writer;
    free(self);
    return NULL;
}
