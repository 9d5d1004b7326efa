/* load_map_reader.c - replays a load map, and with it the BTS files of its threads. */
#include <jansson.h>

#include "formats/lines.h"
#include "trace/import/importer.h"
#include "trace/load_map.h"

struct thread_file {
    struct import_thread thread; /* Without a follower if it is left out. */
    char *path;
    struct input input;
    struct bts_records records;
    bool cut_short;
};

struct replay {
    struct importer *importer;
    const char *first_path;
    size_t only_thread;
    struct lines lines;
    json_t *line;
    VEC(struct thread_file) files;
};

static bool get_number(struct replay *replay, const char *key, uint64_t limit, uint64_t *number)
{
    const json_t *value = json_object_get(replay->line, key);
    *number = json_integer_value(value);
    return (json_is_integer(value) && *number < limit) ||
           lines_error(&replay->lines, "\"%s\" is missing or out of range", key);
}

/* Empty if absent. */
static const char *get_text(const struct replay *replay, const char *key)
{
    const char *text = json_string_value(json_object_get(replay->line, key));
    return text ? text : "";
}

static bool get_address(struct replay *replay, const char *key, uint64_t *address)
{
    struct span text = span_of(get_text(replay, key));
    return (span_hex(&text, address) && span_is_empty(text)) ||
           lines_error(&replay->lines, "\"%s\" must be a hexadecimal address in quotes", key);
}

static struct import_process *get_process(struct replay *replay)
{
    uint64_t index;
    return get_number(replay, "process", replay->importer->processes.count, &index)
               ? replay->importer->processes.items[index]
               : NULL;
}

static struct thread_file *get_file(struct replay *replay)
{
    uint64_t index;
    return get_number(replay, "thread", replay->files.count, &index) ? &replay->files.items[index]
                                                                     : NULL;
}

static bool read_version(struct replay *replay)
{
    uint64_t version;
    return get_number(replay, "version", UINT32_MAX, &version) &&
           (version <= LOAD_MAP_VERSION ||
            lines_error(&replay->lines, "this load map needs a newer quern"));
}

static bool read_process(struct replay *replay)
{
    uint64_t pid, parent;
    if (!get_number(replay, "pid", UINT32_MAX, &pid) ||
        !get_number(replay, "parent", UINT32_MAX, &parent))
        return false;
    importer_add_process(replay->importer, pid, parent, get_text(replay, "command"));
    return true;
}

static bool read_thread(struct replay *replay)
{
    uint64_t tid;
    struct import_process *process = get_process(replay);
    if (!process || !get_number(replay, "tid", UINT32_MAX, &tid))
        return false;
    const size_t index = replay->files.count;
    struct thread_file file = {.path = load_map_thread_path(replay->first_path, index)};
    struct error err;
    if (replay->only_thread == ALL_THREADS || replay->only_thread == index) {
        if (input_open(&file.input, file.path, &err)) {
            file.records =
                bts_records_of(file.path, file.input.data, file.input.size, BTS_RECORD_SIZE);
            file.thread =
                importer_add_thread(replay->importer, process, tid, get_text(replay, "name"));
        } else {
            warning("%s; its thread is left out", err.text);
        }
    }
    vec_push(&replay->files, file);
    return true;
}

static bool read_mapping(struct replay *replay)
{
    struct trace_mapping mapping = {0};
    struct import_process *process = get_process(replay);
    if (!process || !get_address(replay, "start", &mapping.start) ||
        !get_address(replay, "end", &mapping.end))
        return false;
    if (strcmp(get_text(replay, "is"), "map") == 0) {
        if (!get_address(replay, "bias", &mapping.bias))
            return false;
        mapping.object = importer_object(replay->importer, get_text(replay, "path"),
                                         get_text(replay, "build_id"));
    }
    import_process_map(process, mapping);
    return true;
}

static bool read_records(struct replay *replay)
{
    uint64_t count;
    struct thread_file *file = get_file(replay);
    if (!file || !get_number(replay, "count", INT64_MAX, &count))
        return false;
    if (!file->thread.follower || file->cut_short)
        return true;
    file->cut_short = importer_follow_records(replay->importer, file->thread, &file->input,
                                              &file->records, count) < count;
    if (file->cut_short) {
        warning("%s has fewer records than its load map lists", file->path);
        follower_end(file->thread.follower, NULL, "the file is cut off");
    }
    return true;
}

static bool read_boundary(struct replay *replay)
{
    uint64_t address = 0, clock = 0;
    struct thread_file *file = get_file(replay);
    if (!file || !get_address(replay, "address", &address))
        return false;
    const char *kind = get_text(replay, "is");
    const bool starts = strcmp(kind, "start") == 0;
    if (starts && !get_number(replay, "clock", INT64_MAX, &clock))
        return false;
    if (!file->thread.follower || file->cut_short)
        return true;
    struct place *place = trace_place(file->thread.owner->process, address);
    if (starts)
        follower_start(file->thread.follower, place, clock);
    else
        follower_end(file->thread.follower, address ? place : NULL,
                     strcmp(kind, "gap") == 0 ? "branches were left out" : NULL);
    return true;
}

static bool read_line(struct replay *replay, struct span text)
{
    static const struct {
        const char *kind;
        bool (*read)(struct replay *replay);
    } kinds[] = {
        {LOAD_MAP_FORMAT, read_version}, {"process", read_process}, {"thread", read_thread},
        {"map", read_mapping},           {"unmap", read_mapping},   {"records", read_records},
        {"start", read_boundary},        {"gap", read_boundary},    {"end", read_boundary},
    };
    json_error_t problem;
    replay->line = json_loadb(text.at, span_length(text), 0, &problem);
    if (!replay->line && replay->lines.unterminated) {
        warning("%s: the last line is cut off", replay->lines.input->path);
        return true;
    }
    if (!replay->line)
        return lines_error(&replay->lines, "%s", problem.text);
    /* Later versions may add kinds. */
    bool ok = *get_text(replay, "is") || lines_error(&replay->lines, "\"is\" is missing");
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strcmp(kinds[i].kind, get_text(replay, "is")) == 0)
            ok = kinds[i].read(replay);
    json_decref(replay->line);
    return ok;
}

static void finish_file(struct replay *replay, struct thread_file *file)
{
    if (file->thread.follower) {
        if (file->records.left > 0 && !replay->lines.failed &&
            trace_is_healthy(replay->importer->trace)) {
            warning("%s has more records than its load map lists", file->path);
            importer_follow_records(replay->importer, file->thread, &file->input, &file->records,
                                    SIZE_MAX);
        }
        input_close(&file->input);
    }
    free(file->path);
}

bool import_load_map(struct importer *importer, const struct input *map, const char *first_path,
                     size_t only_thread, struct error *err)
{
    struct replay replay = {importer, first_path, only_thread, .lines = lines_of(map, err)};
    struct span line;
    while (trace_is_healthy(importer->trace) && lines_next(&replay.lines, &line) &&
           read_line(&replay, line))
        continue;
    vec_for_each (file, &replay.files)
        finish_file(&replay, file);
    vec_free(&replay.files);
    return !replay.lines.failed;
}
