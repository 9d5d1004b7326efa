/* import.c - recognises a file of branches by its content, and hands it to its reader. */
#include <inttypes.h>
#include <sys/stat.h>

#include "formats/lines.h"
#include "trace/import/importer.h"
#include "trace/load_map.h"

struct source {
    enum { BARE_RECORDS, MAPPED_RECORDS, PERF_DATA, PERF_SCRIPT } kind;
    struct input input;
    struct bts_records records; /* For BARE_RECORDS. */
    char *first_path;           /* These three are for MAPPED_RECORDS, whose input is the map. */
    char *map_path;
    size_t only_thread;
};

static bool starts_with(const struct input *input, const char *text)
{
    return input->size >= strlen(text) && memcmp(input->data, text, strlen(text)) == 0;
}

static bool is_load_map(const struct input *input)
{
    enum { HEAD = 256 };
    return input->size > 0 && memmem(input->data, LESSER(input->size, (size_t)HEAD),
                                     LOAD_MAP_FORMAT, strlen(LOAD_MAP_FORMAT));
}

/* Switches to the load map of the files that start with `length` bytes of `path`, if it exists.
 * The linker's map of a program `app` may lie beside `app.1`, and is passed over in silence. */
static bool try_load_map(struct source *source, const char *path, size_t length, size_t thread)
{
    char *map_path = xasprintf("%.*s" LOAD_MAP_SUFFIX, (int)length, path);
    struct input map;
    struct stat info;
    const bool exists = stat(map_path, &info) == 0 && S_ISREG(info.st_mode);
    if (exists && input_open(&map, map_path, &(struct error){0})) {
        if (is_load_map(&map)) {
            input_close(&source->input);
            *source = (struct source){MAPPED_RECORDS, map, .first_path = xstrndup(path, length),
                                      .map_path = map_path, .only_thread = thread};
            return true;
        }
        input_close(&map);
    }
    if (exists && !path[length])
        warning("%s is not a load map, or is damaged, and is not used", map_path);
    free(map_path);
    return false;
}

static bool find_load_map(struct source *source, const char *path)
{
    if (strcmp(path, "-") == 0)
        return false;
    if (try_load_map(source, path, strlen(path), ALL_THREADS))
        return true;
    const char *dot = strrchr(path, '.');
    if (!dot)
        return false;
    if (strcmp(dot, LOAD_MAP_SUFFIX) == 0)
        return try_load_map(source, path, dot - path, ALL_THREADS);
    struct span digits = span_of(dot + 1);
    uint64_t thread;
    return span_decimal(&digits, &thread) && span_is_empty(digits) && thread > 0 &&
           try_load_map(source, path, dot - path, thread);
}

static bool recognise(struct source *source, const char *path, struct error *err)
{
    const struct input *input = &source->input;
    if (input->is_directory)
        return error_set(err, "%s: is a folder, not a file of branches", path);
    if (starts_with(input, "PERFILE2") || starts_with(input, "2ELIFREP")) {
        source->kind = PERF_DATA;
        return true;
    }
    const size_t record_size = bts_guess_record_size(input->data, input->size);
    if ((record_size || is_load_map(input)) && find_load_map(source, path))
        return true;
    if (is_load_map(input))
        return error_set(err, "%s: a load map must be named as its BTS file is, plus .map", path);
    if (record_size)
        source->records = bts_records_of(path, input->data, input->size, record_size);
    else if (memchr(input->data, 0, LESSER(input->size, (size_t)BTS_RECORD_SIZE)) &&
             !lines_are_utf16(input))
        return error_set(err, "%s: not BTS records, perf.data or the output of perf script", path);
    source->kind = record_size ? BARE_RECORDS : PERF_SCRIPT;
    return true;
}

static bool may_have_code(const struct source *source, const struct import_options *options)
{
    enum { TEXT_TO_SEARCH = 1 << 20 };
    if (options->exe || options->load_count)
        return true;
    if (source->kind != PERF_SCRIPT)
        return source->kind != BARE_RECORDS;
    const size_t size = LESSER(source->input.size, (size_t)TEXT_TO_SEARCH);
    return memmem(source->input.data, size, "(/", 2) || memmem(source->input.data, size, "MMAP", 4);
}

static bool read_source(struct importer *importer, struct source *source, struct error *err)
{
    if (!importer_open_objects(importer, source->kind == BARE_RECORDS ? &source->records : NULL,
                               err))
        return false;
    switch (source->kind) {
    case MAPPED_RECORDS:
        return import_load_map(importer, &source->input, source->first_path, source->only_thread,
                               err);
    case PERF_DATA:
        return import_perf_data(importer, &source->input, err);
    case PERF_SCRIPT:
        return import_perf_script(importer, &source->input, err);
    case BARE_RECORDS:
        break;
    }
    const char *command = importer->options->exe ? importer->options->exe : "";
    struct import_process *process = importer_add_process(importer, 0, 0, command);
    importer_follow_records(importer, importer_add_thread(importer, process, 0, ""), &source->input,
                            &source->records, SIZE_MAX);
    return true;
}

static void warn_of_limits(const struct importer *importer)
{
    const struct follower_counts *counts = &importer->counts;
    if (counts->branches == 0)
        warning("%s holds no branches", importer->options->path);
    else if (counts->without_code > 0)
        warning("%" PRIu64 " of %" PRIu64 " branches are in code that is not at hand, so calls may "
                "be missed%s; name the binaries with --exe and --load",
                counts->without_code, counts->branches,
                importer->clock == CLOCK_OF_INSTRUCTIONS ? " and instruction counts are too low"
                                                         : "");
}

static bool write_trace(struct source *source, const struct import_options *options,
                        struct trace_options output, struct error *err)
{
    if (!options->clock_chosen)
        output.clock = may_have_code(source, options) ? CLOCK_OF_INSTRUCTIONS : CLOCK_OF_BRANCHES;
    struct importer importer = {options, trace_open(&output, err), .clock = output.clock};
    if (!importer.trace)
        return false;
    const bool ok = read_source(&importer, source, err);
    importer_finish(&importer, ok);
    if (!ok) {
        trace_abandon(importer.trace);
        return false;
    }
    if (!trace_close(importer.trace, err))
        return false;
    warn_of_limits(&importer);
    return true;
}

bool trace_import(const struct import_options *options, const struct trace_options *output,
                  struct error *err)
{
    struct source source = {0};
    if (!input_open(&source.input, options->path, err))
        return false;
    const bool ok =
        recognise(&source, options->path, err) && write_trace(&source, options, *output, err);
    input_close(&source.input);
    free(source.first_path);
    free(source.map_path);
    return ok;
}
