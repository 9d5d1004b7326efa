/* objects.c - finds the binaries of a recording, and where they were loaded. */
#include <string.h>

#include "base/macros.h"
#include "trace/import/importer.h"

enum {
    PAGE = 4096,
    RECORDS_TO_SEARCH = 1 << 22, /* A dynamic loader takes many branches before the program does. */
    BIASES_TO_TRY = 1 << 22,
};

struct trace_mapping whole_mapping(struct trace_object *object, uint64_t bias)
{
    const struct binary_layout *layout = binary_layout(object->binary);
    uint64_t start = UINT64_MAX, end = 0;
    for (size_t i = 0; i < layout->segment_count; i++) {
        start = LESSER(start, layout->segments[i].address);
        end = GREATER(end, layout->segments[i].address + layout->segments[i].memory_size);
    }
    if (start >= end)
        return (struct trace_mapping){.object = object};
    return (struct trace_mapping){ALIGN_DOWN(start, PAGE) + bias, end + bias, bias, object};
}

static bool calls_directly(const struct binary *binary, uint64_t site, uint64_t target)
{
    size_t size;
    enum disasm_mode mode;
    struct instruction call;
    const uint8_t *bytes = binary_bytes(binary, site, &size);
    return bytes && disasm_mode_of(binary_layout(binary)->machine, &mode) &&
           disasm_decode(mode, bytes, size, site, &call) && call.branch == BRANCH_CALL &&
           call.target == target;
}

/* A bias keeps offsets within pages. It is taken as found when it makes a recorded branch one of
 * the binary's own direct calls. */
static bool find_bias(struct binary *binary, struct bts_records records, uint64_t *bias)
{
    VEC(uint64_t) *starts = xcalloc(PAGE, sizeof *starts);
    size_t count, tries = 0;
    const struct binary_function *functions = binary_functions(binary, &count);
    for (size_t i = 0; i < count; i++)
        vec_push(&starts[functions[i].start % PAGE], functions[i].start);
    bool found = false;
    records.left = LESSER(records.left, (size_t)RECORDS_TO_SEARCH);
    struct bts_record record;
    while (!found && tries < BIASES_TO_TRY && bts_records_next(&records, &record))
        for (size_t i = 0; i < starts[record.to % PAGE].count && !found; i++, tries++) {
            const uint64_t start = starts[record.to % PAGE].items[i];
            *bias = record.to - start;
            found = calls_directly(binary, record.from - *bias, start);
        }
    for (size_t i = 0; i < PAGE; i++)
        vec_free(&starts[i]);
    free(starts);
    return found;
}

static struct trace_object *open_named(struct importer *importer, struct import_load load,
                                       const struct bts_records *records, struct error *err)
{
    struct binary *binary = binary_open(load.path, err);
    if (!binary)
        return NULL;
    char *path = realpath(load.path, NULL);
    struct trace_object *object =
        places_add_object(trace_places(importer->trace), path ? path : load.path, binary);
    free(path);

    uint64_t bias = load.has_address ? load.address - whole_mapping(object, 0).start : 0;
    if (load.has_address || !binary_layout(binary)->position_independent ||
        (records && find_bias(binary, *records, &bias)))
        vec_push(&importer->presets, whole_mapping(object, bias));
    else if (records)
        warning("cannot tell where %s was loaded; say so with --load %s@ADDRESS", load.path,
                load.path);
    /* Recordings know it by a path of their own, so it is filed under its last part. */
    struct profile *names = places_names(trace_places(importer->trace));
    vec_push(&importer->objects,
             (struct known_object){profile_string(names, basename(load.path)), NULL, object});
    return object;
}

bool importer_open_objects(struct importer *importer, const struct bts_records *records,
                           struct error *err)
{
    const struct import_options *options = importer->options;
    for (size_t i = 0; i < options->load_count; i++) {
        struct trace_object *object = open_named(importer, options->loads[i], records, err);
        if (!object)
            return false;
        if (options->exe && strcmp(options->exe, options->loads[i].path) == 0)
            importer->exe = object;
    }
    if (options->exe && !importer->exe)
        importer->exe =
            open_named(importer, (struct import_load){.path = options->exe}, records, err);
    return importer->exe || !options->exe;
}

static bool is_build(const struct binary *binary, const char *build_id)
{
    if (!*build_id || strcmp(binary_build_id(binary), build_id) == 0)
        return true;
    warning("%s is not the build that was traced, so it is not used", binary_path(binary));
    return false;
}

static struct binary *open_build(const char *path, const char *build_id)
{
    struct error ignored;
    struct binary *binary =
        strcmp(path, "[vdso]") == 0 ? binary_open_vdso(&ignored) : binary_open(path, &ignored);
    if (binary && is_build(binary, build_id))
        return binary;
    binary_close(binary);
    return NULL;
}

static struct binary *seek_binary(const struct import_options *options, const char *path,
                                  const char *build_id)
{
    /* Another kernel's vDSO would pass for this one's, were there no build ID to compare. */
    if (*path == '[' && !*build_id)
        return NULL;
    struct binary *binary = open_build(path, build_id);
    const char *const neighbours[] = {options->exe, options->path};
    for (size_t i = 0; i < COUNT_OF(neighbours) && !binary; i++) {
        if (!neighbours[i])
            continue;
        const int folder_length = (int)(basename(neighbours[i]) - neighbours[i]);
        char *beside = xasprintf("%.*s%s", folder_length, neighbours[i], basename(path));
        binary = strcmp(beside, path) == 0 ? NULL : open_build(beside, build_id);
        free(beside);
    }
    return binary;
}

static struct trace_object *find_known(struct importer *importer, const char *path,
                                       const char *build_id)
{
    const char *const key[] = {path, build_id};
    const uint32_t row = vec_find(&importer->objects, &importer->object_index, &key);
    return row == INTERN_MISSING ? NULL : importer->objects.items[row].object;
}

struct trace_object *importer_object(struct importer *importer, const char *path,
                                     const char *build_id)
{
    struct places *places = trace_places(importer->trace);
    struct profile *names = places_names(places);
    struct known_object known = {.path = profile_string(names, path),
                                 .build_id = profile_string(names, build_id)};
    known.object = find_known(importer, known.path, known.build_id);
    if (known.object)
        return known.object;

    struct trace_object *exe = importer->exe;
    known.object = find_known(importer, profile_string(names, basename(path)), NULL);
    if (exe && *build_id && strcmp(binary_build_id(exe->binary), build_id) == 0)
        known.object = exe;
    if (!known.object || !is_build(known.object->binary, build_id))
        known.object =
            places_add_object(places, path, seek_binary(importer->options, path, build_id));
    vec_push(&importer->objects, known);
    return known.object;
}

struct trace_mapping importer_file_mapping(struct importer *importer, const char *path,
                                           const char *build_id, uint64_t start, uint64_t size,
                                           uint64_t offset)
{
    struct trace_mapping mapping = {start, start + size, start - offset,
                                    importer_object(importer, path, build_id)};
    const struct trace_object *exe = importer->exe;
    if (mapping.object->binary)
        binary_bias(mapping.object->binary, start, offset, &mapping.bias);
    else if (exe && !binary_layout(exe->binary)->position_independent &&
             binary_bias(exe->binary, start, offset, &mapping.bias) && mapping.bias == 0)
        mapping.object = importer->exe; /* The program, under another name. */
    else
        mapping.bias = start - offset;
    return mapping;
}
