/* bts_writer.c - every taken branch as a BTS record: a file per thread, and a load map. */
#include <endian.h>
#include <inttypes.h>
#include <jansson.h>

#include "base/escape.h"
#include "trace/bts_file.h"
#include "trace/load_map.h"
#include "trace/writers/stream.h"

/* A process may have more threads than we may have descriptors. */
enum { MOST_OPEN_FILES = 64 };

struct thread_file {
    struct stream out;
    uint64_t records;
    uint64_t unlisted;   /* Records that the map does not mention yet. */
    struct place *start; /* Where execution begins, until the map says so. */
    bool start_is_exact; /* Otherwise it is where the innermost open frame stands. */
    uint64_t start_clock;
};

struct bts_writer {
    struct trace_writer writer;
    const char *path;
    bool extended;
    bool has_map; /* Not beside a pipe or a device, which take the first thread only. */
    struct stream map;
    VEC(struct thread_file) files;
    VEC(size_t) behind; /* The files that have unlisted records. */
    size_t open_files[MOST_OPEN_FILES], openings;
};

/* Adds a line to the map, and releases it. */
static void note(struct bts_writer *self, json_t *line)
{
    char *text = json_dumps(line, JSON_COMPACT);
    if (self->has_map)
        stream_print(&self->map, "%s\n", text);
    free(text);
    json_decref(line);
}

static json_t *json_text(const char *text)
{
    char *valid = escape_utf8(text);
    json_t *string = json_string(valid);
    free(valid);
    return string;
}

static json_t *json_address(uint64_t address)
{
    return json_sprintf("0x%" PRIx64, address);
}

/* Lists the records so far, so that a reader meets them before the map's next line. */
static void catch_up(struct bts_writer *self)
{
    vec_for_each (index, &self->behind) {
        struct thread_file *file = &self->files.items[*index];
        note(self, json_pack("{ss sI sI}", "is", "records", "thread", (json_int_t)*index, "count",
                             (json_int_t)file->unlisted));
        file->unlisted = 0;
    }
    self->behind.count = 0;
}

static void note_start(struct bts_writer *self, size_t index)
{
    struct thread_file *file = &self->files.items[index];
    if (!file->start)
        return;
    note(self,
         json_pack("{ss sI so sI}", "is", "start", "thread", (json_int_t)index, "address",
                   json_address(file->start->address), "clock", (json_int_t)file->start_clock));
    file->start = NULL;
}

static void note_stop(struct bts_writer *self, size_t index, const struct trace_event *event)
{
    note_start(self, index);
    catch_up(self);
    note(self, json_pack("{ss sI so}", "is", event->kind == TRACE_GAP ? "gap" : "end", "thread",
                         (json_int_t)index, "address",
                         json_address(event->from ? event->from->address : 0)));
}

/* Makes room for one more open file by parking the one that was opened longest ago. */
static void take_turn(struct bts_writer *self, size_t index)
{
    size_t *slot = &self->open_files[self->openings % MOST_OPEN_FILES];
    if (self->openings++ >= MOST_OPEN_FILES)
        stream_park(&self->files.items[*slot].out);
    *slot = index;
}

static void add_record(struct bts_writer *self, size_t index, struct bts_record record)
{
    struct stream *out = &self->files.items[index].out;
    if (!out->buffer) {
        take_turn(self, index);
        stream_resume(out);
    }
    const uint64_t words[] = {htole64(record.from), htole64(record.to), htole64(record.counter)};
    stream_add(out, words, sizeof words);
}

static bool add_file(struct bts_writer *self, struct error *err)
{
    const size_t index = self->files.count;
    char *path = load_map_thread_path(self->path, index);
    struct thread_file file = {0};
    const bool opened = stream_open(&file.out, path, &self->writer.status, err);
    free(path);
    if (!opened)
        return false;
    vec_push(&self->files, file);
    take_turn(self, index);
    if (self->extended)
        add_record(self, index, BTS_EXTENDED_MARK);
    return true;
}

static void write_event(struct trace_writer *writer, const struct trace_thread *thread,
                        const struct trace_event *event)
{
    struct bts_writer *self = (struct bts_writer *)writer;
    const size_t index = thread->index;
    if (index >= self->files.count)
        return;
    struct thread_file *file = &self->files.items[index];
    if (event->kind == TRACE_BRANCH) {
        note_start(self, index);
        file->records++;
        add_record(self, index,
                   (struct bts_record){event->from->address, event->to->address,
                                       self->extended ? file->records : 0});
        if (file->unlisted++ == 0)
            vec_push(&self->behind, index);
    } else if (event->kind == TRACE_BEGIN ||
               (event->kind == TRACE_OPEN && file->start && !file->start_is_exact)) {
        file->start_is_exact = event->kind == TRACE_BEGIN && event->from;
        file->start = file->start_is_exact ? event->from : event->to;
        file->start_clock = event->clock;
    } else if (event->kind == TRACE_GAP || event->kind == TRACE_END) {
        note_stop(self, index, event);
    }
}

static void add_process(struct trace_writer *writer, const struct trace_process *process)
{
    note((struct bts_writer *)writer,
         json_pack("{ss sI sI so}", "is", "process", "pid", (json_int_t)process->pid, "parent",
                   (json_int_t)process->parent_pid, "command", json_text(process->command)));
}

static void add_thread(struct trace_writer *writer, const struct trace_thread *thread)
{
    struct bts_writer *self = (struct bts_writer *)writer;
    if (thread->index == 1 && !self->has_map)
        warning("only the first thread is written; name a regular file with -o to get them all");
    if (thread->index > 0 && self->has_map && !writer->status.failed)
        writer->status.failed = !add_file(self, &writer->status.cause);
    note(self,
         json_pack("{ss sI sI so}", "is", "thread", "process", (json_int_t)thread->process->index,
                   "tid", (json_int_t)thread->tid, "name", json_text(thread->name)));
}

static void map(struct trace_writer *writer, const struct trace_process *process,
                const struct trace_mapping *mapping)
{
    struct bts_writer *self = (struct bts_writer *)writer;
    const struct trace_object *object = mapping->object;
    json_t *line = json_pack("{ss sI so so}", "is", object ? "map" : "unmap", "process",
                             (json_int_t)process->index, "start", json_address(mapping->start),
                             "end", json_address(mapping->end));
    if (object)
        json_object_update_new(line,
                               json_pack("{so so ss}", "bias", json_address(mapping->bias), "path",
                                         json_text(object->path), "build_id",
                                         object->binary ? binary_build_id(object->binary) : ""));
    catch_up(self);
    note(self, line);
}

static bool close_writer(struct trace_writer *writer, bool keep, struct error *err)
{
    struct bts_writer *self = (struct bts_writer *)writer;
    /* Everything is written out before the first file replaces an older one. */
    vec_for_each (file, &self->files)
        stream_flush(&file->out);
    stream_flush(&self->map);
    bool ok = true;
    vec_for_each (file, &self->files)
        ok &= stream_close(&file->out, keep && ok, err);
    if (self->has_map)
        ok &= stream_close(&self->map, keep && ok, err);
    vec_free(&self->files);
    vec_free(&self->behind);
    free(self);
    return ok;
}

static bool open_map(struct bts_writer *self, struct error *err)
{
    if (!self->files.items[0].out.output.temporary)
        return true;
    char *path = xasprintf("%s" LOAD_MAP_SUFFIX, self->path);
    self->has_map = stream_open(&self->map, path, &self->writer.status, err);
    free(path);
    note(self, json_pack("{ss si}", "is", LOAD_MAP_FORMAT, "version", LOAD_MAP_VERSION));
    return self->has_map;
}

struct trace_writer *bts_writer_open(const struct trace_options *options, struct places *places,
                                     struct error *err)
{
    (void)places;
    if (options->show_inlined) {
        error_set(err, "BTS records hold branches only; use --inline when reading them back");
        return NULL;
    }
    struct bts_writer *self = xcalloc(1, sizeof *self);
    *self = (struct bts_writer){
        .writer = {write_event, add_process, add_thread, map, .close = close_writer},
        .path = options->path,
        .extended = strcmp(options->format, "bts-extended") == 0,
    };
    if (add_file(self, err) && open_map(self, err))
        return &self->writer;
    close_writer(&self->writer, false, err);
    return NULL;
}
