/* perfetto_writer.c - Trace Event JSON, an event to a line. One tick of the clock is written as a
 * microsecond, the format's unit.
 *
 * Frames are "B" and "E" events, which need no look-ahead. They have no arguments, because
 * speedscope would make those part of the name. */
#include <inttypes.h>
#include <jansson.h>

#include "base/escape.h"
#include "trace/writers/stream.h"

/* Above any id of Linux's. */
enum { REPEATED_ID_STEP = 10 * 1000 * 1000, MOST_REPEATS = 200 };

struct track {
    uint32_t pid_and_tid[2];
    char ids[56]; /* The text between an event's name and its time. */
    size_t length;
    uint64_t clock;       /* Of the last event. */
    unsigned thousandths; /* Of a tick, added to it. */
    bool returning;       /* The last frame event was an "E". */
};

struct perfetto_writer {
    struct trace_writer writer;
    struct stream out;
    VEC(struct track) tracks; /* By thread. */
    struct row_index index;
};

/* A JSON string with its quotes. The caller frees it. */
static char *quote(const char *text)
{
    char *valid = escape_utf8(text);
    json_t *string = json_string(valid);
    char *quoted = json_dumps(string, JSON_ENCODE_ANY);
    json_decref(string);
    free(valid);
    return quoted;
}

static void make_label(struct place *place)
{
    char *name = quote(place_name(place));
    char *category = quote(place->inlined ? "inlined" : basename(place->object->path));
    char *label = xasprintf(",\n{\"name\":%s,\"cat\":%s", name, category);
    place_set_label(place, label);
    free(name);
    free(category);
    free(label);
}

/* speedscope drops a call that takes no time, and joins two calls of one function that have no time
 * between them. So a turn within one tick comes a thousandth later. */
static void note_direction(struct perfetto_writer *self, const struct trace_thread *thread,
                           const struct trace_event *event)
{
    enum { LATEST = 999 };
    struct track *track = &self->tracks.items[thread->index];
    const bool returning = event->kind == TRACE_RETURN;
    if (event->clock == track->clock && returning != track->returning &&
        track->thousandths < LATEST)
        track->thousandths++;
    track->returning = returning;
}

static void end_event(struct perfetto_writer *self, const struct trace_thread *thread,
                      uint64_t clock)
{
    struct track *track = &self->tracks.items[thread->index];
    if (clock != track->clock)
        track->thousandths = 0;
    track->clock = clock;
    stream_add(&self->out, track->ids, track->length);
    stream_add_decimal(&self->out, clock);
    if (track->thousandths)
        stream_print(&self->out, ".%03u", track->thousandths);
    stream_add_text(&self->out, "}");
}

static void add_argument(struct stream *out, const char *key, struct place *place)
{
    char *name = quote(place_name(place));
    stream_print(out, ",\"%s\":%s", key, name);
    if (!place->made_up)
        stream_print(out, ",\"%s_address\":\"0x%" PRIx64 "\"", key, place->address);
    free(name);
}

static void write_instant(struct perfetto_writer *self, const struct trace_thread *thread,
                          const char *name, const struct trace_event *event)
{
    stream_print(&self->out,
                 ",\n{\"name\":\"%s\",\"ph\":\"i\",\"s\":\"t\",\"args\":{\"note\":\"%s\"", name,
                 event->note ? event->note : "");
    if (event->from)
        add_argument(&self->out, "from", event->from);
    if (event->to)
        add_argument(&self->out, "to", event->to);
    stream_add_text(&self->out, "}");
    end_event(self, thread, event->clock);
}

static void write_event(struct trace_writer *writer, const struct trace_thread *thread,
                        const struct trace_event *event)
{
    struct perfetto_writer *self = (struct perfetto_writer *)writer;
    switch (event->kind) {
    case TRACE_OPEN:
    case TRACE_CALL:
    case TRACE_RETURN:
        if (!event->to->label.text)
            make_label(event->to);
        stream_add(&self->out, event->to->label.text, event->to->label.length);
        stream_add_text(&self->out,
                        event->kind == TRACE_RETURN ? ",\"ph\":\"E\"" : ",\"ph\":\"B\"");
        note_direction(self, thread, event);
        end_event(self, thread, event->clock);
        break;
    case TRACE_BEGIN:
        write_instant(self, thread, "start", event);
        break;
    case TRACE_END:
        if (event->to)
            write_instant(self, thread, "stop", event);
        break;
    case TRACE_STRAY:
        write_instant(self, thread, "stray branch", event);
        break;
    case TRACE_GAP:
        write_instant(self, thread, "gap", event);
        break;
    default:
        break;
    }
}

static void write_name(struct stream *out, const char *what, uint32_t pid, uint32_t tid,
                       const char *name)
{
    if (!*name)
        return;
    char *quoted = quote(name);
    stream_print(out,
                 ",\n{\"name\":\"%s_name\",\"ph\":\"M\",\"pid\":%" PRIu32 ",\"tid\":%" PRIu32
                 ",\"args\":{\"name\":%s}}",
                 what, pid, tid, quoted);
    free(quoted);
}

static void add_thread(struct trace_writer *writer, const struct trace_thread *thread)
{
    struct perfetto_writer *self = (struct perfetto_writer *)writer;
    /* Perfetto takes id 0 for the kernel's idle task. */
    const uint32_t pid = thread->process->pid ? thread->process->pid : thread->process->index + 1;
    struct track track = {.pid_and_tid = {pid, thread->tid ? thread->tid : thread->index + 1}};
    /* After exec the clock starts again, so the thread needs a new track. */
    for (int i = 0; i < MOST_REPEATS &&
                    vec_find(&self->tracks, &self->index, &track.pid_and_tid) != INTERN_MISSING;
         i++)
        track.pid_and_tid[1] += REPEATED_ID_STEP;
    const uint32_t tid = track.pid_and_tid[1];
    track.length = snprintf(track.ids, sizeof track.ids,
                            ",\"pid\":%" PRIu32 ",\"tid\":%" PRIu32 ",\"ts\":", pid, tid);
    vec_push(&self->tracks, track);
    write_name(&self->out, "process", pid, tid, thread->process->command);
    write_name(&self->out, "thread", pid, tid, thread->name);
}

static bool close_writer(struct trace_writer *writer, bool keep, struct error *err)
{
    struct perfetto_writer *self = (struct perfetto_writer *)writer;
    stream_add_text(&self->out, "\n]}\n");
    const bool ok = stream_close(&self->out, keep, err);
    vec_free(&self->tracks);
    row_index_free(&self->index);
    free(self);
    return ok;
}

struct trace_writer *perfetto_writer_open(const struct trace_options *options,
                                          struct places *places, struct error *err)
{
    (void)places;
    struct perfetto_writer *self = xcalloc(1, sizeof *self);
    self->writer = (struct trace_writer){
        .write = write_event, .add_thread = add_thread, .close = close_writer};
    if (!stream_open(&self->out, options->path, &self->writer.status, err)) {
        free(self);
        return NULL;
    }
    /* With this first event, every later one can start with a comma. */
    stream_print(&self->out,
                 "{\"traceEvents\":[\n{\"name\":\"clock\",\"ph\":\"M\",\"pid\":0,\"tid\":0,"
                 "\"args\":{\"microsecond\":\"%s\"}}",
                 trace_clock_name(options->clock));
    return &self->writer;
}
