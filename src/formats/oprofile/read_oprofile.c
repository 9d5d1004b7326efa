/* read_oprofile.c - reads an OProfile session, or one sample file out of it.
 *
 * Arcs count samples, not calls: each is the inclusive cost of a call whose count is unknown. */
#include <inttypes.h>

#include "formats/images.h"
#include "formats/lines.h"
#include "formats/oprofile/session.h"
#include "profile/tally.h"

/* An event that was counted with several unit masks is several events. */
struct counter {
    const char *event;
    int64_t unit_mask;
    int samples, period; /* Events of the profile. */
};

struct reading {
    struct profile *profile;
    struct tally tally;
    struct images images;
    VEC(struct counter) counters;
    uint64_t kernel_top; /* The high half of raw kernel addresses, which arcs have no room for. */
};

/* The code that the keys of a file, or one half of them, point into. */
struct code {
    struct image image;
    const struct oprofile_image *name;
    bool is_kernel;
};

static enum recognition recognise(const struct input *input)
{
    char *run = input->is_directory ? oprofile_find_run(input->path) : NULL;
    const bool found = run || (input->size > 8 && memcmp(input->data, OPROFILE_MAGIC, 4) == 0 &&
                               memchr(input->data, 0, 8));
    free(run);
    return found ? SURELY_THIS_FORMAT : NOT_THIS_FORMAT;
}

static const struct counter *find_counter(struct reading *in, const struct oprofile_file *file)
{
    struct counter fresh = {.event = file->event, .unit_mask = file->fields[OPROFILE_UNIT_MASK]};
    bool name_taken = false;
    vec_for_each (counter, &in->counters) {
        if (counter->event == fresh.event && counter->unit_mask == fresh.unit_mask)
            return counter;
        name_taken |= counter->event == fresh.event;
    }
    char *name =
        name_taken ? xasprintf("%s:%" PRId64, fresh.event, fresh.unit_mask) : xstrdup(fresh.event);
    char *period = xasprintf("%s period", name);
    fresh.samples = profile_add_event(in->profile, (struct profile_event){name, "Samples", ""});
    fresh.period = profile_add_event(
        in->profile, (struct profile_event){period, "Events that the samples stand for", ""});
    free(name);
    free(period);
    if (fresh.samples < 0 || fresh.period < 0)
        return NULL;
    vec_push(&in->counters, fresh);
    return &in->counters.items[in->counters.count - 1];
}

static uint32_t part_of(struct profile *profile, const struct oprofile_file *file)
{
    const struct profile_process process = {.command = file->app.name,
                                            .pid = GREATER(file->fields[OPROFILE_TGID], 0)};
    const struct profile_thread thread = {.process = profile_process(profile, process),
                                          .tid = GREATER(file->fields[OPROFILE_TID], 0)};
    return profile_part(profile, (struct profile_part){.thread = profile_thread(profile, thread)});
}

/* The symbols of JIT code are in an ELF file beside the folder of its mapping. */
static struct image open_jit_image(struct reading *in, const struct oprofile_file *file,
                                   const struct oprofile_image *mapping)
{
    const char *dep = strstr(file->path, "/{dep}/");
    char *path = xasprintf("%.*s/{dep}/%s/%" PRIu32 ".jo", dep ? (int)(dep - file->path) : 0,
                           file->path, mapping->folder, mapping->tgid);
    char *absolute = realpath(path, NULL);
    struct image image = {0};
    if (absolute)
        image = images_get(&in->images, (struct image_name){.path = absolute});
    free(absolute);
    free(path);
    return image;
}

static struct code open_code(struct reading *in, const struct oprofile_file *file,
                             const struct oprofile_image *name, bool is_kernel, int64_t mtime)
{
    const struct image image =
        name->is_anonymous
            ? open_jit_image(in, file, name)
            : images_get(&in->images, (struct image_name){.path = name->name, .mtime = mtime});
    return (struct code){image, name, is_kernel};
}

/* A return address belongs to the call before it. Without symbols there is no telling where that
 * starts, and the address must stay as it is to meet the same one as a callee. */
static uint32_t locate(struct profile *profile, const struct code *code, uint64_t key,
                       bool is_return)
{
    struct binary *binary = code->image.binary;
    const uint64_t address = code->name->is_anonymous ? code->name->start + key
                             : binary ? oprofile_address(binary, code->is_kernel, key)
                                      : key;
    if (binary && binary_function_at(binary, address - is_return))
        return profile_location(profile,
                                resolver_locate(code->image.resolver, address - is_return, 0));
    if (!code->name->is_anonymous)
        return profile_location(profile, resolver_locate(code->image.resolver, address, 0));
    const struct profile_function mapping = {
        .name = code->name->name,
        .object = profile_object(profile, (struct profile_object){.path = code->name->name})};
    return profile_location(profile, (struct profile_location){
                                         address, .function = profile_function(profile, mapping)});
}

static bool has_raw_addresses(const struct code *code)
{
    return strcmp(code->name->name, OPROFILE_RAW_KERNEL) == 0;
}

static uint32_t locate_arc_end(struct reading *in, const struct code *code, uint32_t key,
                               bool is_return)
{
    return locate(in->profile, code, key | (has_raw_addresses(code) ? in->kernel_top : 0),
                  is_return);
}

static void add_counts(struct reading *in, const struct oprofile_file *file,
                       const struct oprofile_header *header, const struct counter *counter,
                       const oprofile_counts *counts)
{
    struct profile *profile = in->profile;
    const uint32_t part = part_of(profile, file);
    const struct code code = open_code(in, file, &file->image, header->is_kernel, header->mtime);
    const struct code callee =
        file->callee.name ? open_code(in, file, &file->callee, header->callee_is_kernel, 0) : code;
    uint64_t values[PROFILE_MAX_EVENTS] = {0};
    vec_for_each (entry, counts) {
        values[counter->samples] = entry->count;
        profile->overflowed |=
            __builtin_mul_overflow(entry->count, header->period, &values[counter->period]);
        if (file->callee.name) {
            struct profile_call call = {part,
                                        .site = locate_arc_end(in, &code, entry->key >> 32, true)};
            call.target = locate_arc_end(in, &callee, (uint32_t)entry->key, false);
            tally_call(&in->tally, call, values);
        } else {
            const struct profile_cost cost = {part, locate(profile, &code, entry->key, false)};
            tally_cost(&in->tally, cost, values);
            if (has_raw_addresses(&code))
                in->kernel_top = entry->key & ~(uint64_t)UINT32_MAX;
        }
    }
}

/* `content` is NULL for a file that is still on disk. */
static bool add_file(struct reading *in, const struct oprofile_file *file,
                     const struct input *content, struct error *err)
{
    const struct counter *counter = find_counter(in, file);
    if (!counter)
        return error_set(err, "%s: more than %d events", file->path, PROFILE_MAX_EVENTS / 2);
    struct oprofile_header header;
    oprofile_counts counts = {0};
    const bool ok = content ? oprofile_parse(content, &header, &counts, err)
                            : oprofile_load(file, &header, &counts, err);
    if (ok) {
        oprofile_counts_merge(&counts);
        add_counts(in, file, &header, counter, &counts);
    }
    vec_free(&counts);
    return ok;
}

static bool add_files(struct reading *in, const struct oprofile_session *session,
                      const struct input *content, struct error *err)
{
    vec_for_each (file, &session->files)
        if (file->app.name == file->image.name)
            images_offer(&in->images, (struct image_name){.path = file->image.name});
    vec_for_each (file, &session->files)
        if (!file->image.is_anonymous)
            images_offer(&in->images, (struct image_name){.path = file->image.name});
    /* Self cost goes first, since only its headers have the time of every image. */
    for (int arcs = 0; arcs < 2; arcs++)
        vec_for_each (file, &session->files)
            if ((file->callee.name != NULL) == arcs && !add_file(in, file, content, err))
                return false;
    return true;
}

static void note_lost_samples(struct profile *profile, const char *run)
{
    char *path = xasprintf("%s/stats/lost_records_by_kernel", run);
    struct input input;
    struct error ignored;
    if (input_open(&input, path, &ignored)) {
        struct lines lines = lines_of(&input, NULL);
        struct span line;
        uint64_t lost;
        if (lines_next(&lines, &line) && span_decimal(&line, &lost) && lost > 0) {
            char *text = xasprintf("%" PRIu64, lost);
            profile_set_fact(profile, "lost samples", text);
            free(text);
        }
        input_close(&input);
    }
    free(path);
}

static bool list_files(const struct input *input, struct oprofile_session *session,
                       struct profile *profile, struct error *err)
{
    if (!input->is_directory) {
        if (!oprofile_session_add(session, input->path))
            vec_push(&session->files,
                     {.path = input->path, .event = "samples", .app.name = "", .image.name = ""});
        return true;
    }
    char *run = oprofile_find_run(input->path);
    const bool ok = !run || oprofile_session_scan(session, run, err);
    if (run)
        note_lost_samples(profile, run);
    free(run);
    return ok && (session->files.count > 0 ||
                  error_set(err, "%s: the session has no sample files", input->path));
}

static bool read_session(const struct input *input, const struct read_options *options,
                         struct profile *profile, struct error *err)
{
    struct reading in = {.profile = profile, .tally = {.profile = profile}};
    struct oprofile_session session = {0};
    profile_set_fact(profile, "creator", "OProfile");
    const bool ok = images_open(&in.images, profile, options, err) &&
                    list_files(input, &session, profile, err) &&
                    add_files(&in, &session, input->is_directory ? NULL : input, err);
    oprofile_session_free(&session);
    images_close(&in.images);
    tally_free(&in.tally);
    vec_free(&in.counters);
    return ok;
}

const struct reader reader_oprofile = {"oprofile", recognise, read_session};
