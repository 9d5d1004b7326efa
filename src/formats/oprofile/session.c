/* session.c - finds the sample files of a session and reads their paths. */
#include "formats/oprofile/session.h"

#include <errno.h>
#include <fts.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/span.h"

static bool has_folder(const char *parent, const char *name)
{
    char *path = xasprintf("%s/%s", parent, name);
    struct stat status;
    const bool found = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    free(path);
    return found;
}

char *oprofile_find_run(const char *path)
{
    static const char *const places[] = {"/samples/current", "/oprofile_data/samples/current",
                                         "/current", ""};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        char *run = xasprintf("%s%s", path, places[i]);
        if (has_folder(run, "{root}") || has_folder(run, "{kern}"))
            return run;
        free(run);
    }
    return NULL;
}

static const char *keep(struct oprofile_session *session, struct span text)
{
    return string_pool_add(&session->strings, text.at, span_length(text));
}

/* "{anon:LABEL}/TGID.0xSTART.0xEND". It is named as opreport names it. */
static bool parse_anonymous(struct oprofile_session *session, struct span text,
                            struct oprofile_image *image)
{
    image->folder = keep(session, span_until(&(struct span){text.at, text.end}, '/'));
    span_take(&text, "{anon");
    const bool labelled = span_take(&text, ":");
    const struct span label = span_until(&text, '}');
    uint64_t tgid, end;
    if (!(span_take(&text, "/") && span_decimal(&text, &tgid) && span_take(&text, ".") &&
          span_hex(&text, &image->start) && span_take(&text, ".") && span_hex(&text, &end)))
        return false;
    char *name = xasprintf("%.*s (tgid:%" PRIu64 " range:0x%" PRIx64 "-0x%" PRIx64 ")",
                           SPAN_QUOTE(labelled ? label : span_of("anon")), tgid, image->start, end);
    image->name = keep(session, span_of(name));
    image->is_anonymous = true;
    image->tgid = (uint32_t)tgid;
    free(name);
    return true;
}

static bool parse_image(struct oprofile_session *session, struct span text,
                        struct oprofile_image *image)
{
    if (span_take(&(struct span){text.at, text.end}, "{anon"))
        return parse_anonymous(session, text, image);
    /* A kernel callee of user code is filed under {root}. */
    if (span_equals(text, "{root}/" OPROFILE_RAW_KERNEL))
        text.at += strlen("{root}/");
    else if (!span_take(&text, "{root}") && !span_take(&text, "{kern}/"))
        return false;
    image->name = keep(session, text);
    return !span_is_empty(text);
}

/* From the right, since the name of an event can have dots. */
static bool parse_name(struct oprofile_session *session, struct span name,
                       struct oprofile_file *file)
{
    for (int field = OPROFILE_FIELDS - 1; field >= 0; field--) {
        const char *dot = memrchr(name.at, '.', span_length(name));
        if (!dot)
            return false;
        struct span text = {dot + 1, name.end};
        uint64_t number;
        if (span_equals(text, "all"))
            file->fields[field] = OPROFILE_ALL;
        else if (span_decimal(&text, &number) && span_is_empty(text) && number <= INT64_MAX)
            file->fields[field] = (int64_t)number;
        else
            return false;
        name.end = dot;
    }
    file->event = keep(session, name);
    return !span_is_empty(name);
}

bool oprofile_session_add(struct oprofile_session *session, const char *path)
{
    const char *name = strrchr(path, '/'), *dep = strstr(path, "/{dep}/");
    const char *app = strstr(path, "{root}/"), *kernel_app = strstr(path, "{kern}/");
    if (!app || (kernel_app && kernel_app < app))
        app = kernel_app;
    if (!app || !dep || dep < app || dep + strlen("/{dep}/") > name)
        return false;
    const char *image = dep + strlen("/{dep}/"), *cg = strstr(image, "/{cg}/");
    const char *callee = cg ? cg + strlen("/{cg}/") : NULL;

    struct oprofile_file file = {0};
    if ((cg &&
         (callee > name || !parse_image(session, (struct span){callee, name}, &file.callee))) ||
        !parse_image(session, (struct span){app, dep}, &file.app) ||
        !parse_image(session, (struct span){image, cg ? cg : name}, &file.image) ||
        !parse_name(session, span_of(name + 1), &file))
        return false;
    file.path = keep(session, span_of(path));
    vec_push(&session->files, file);
    return true;
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

bool oprofile_session_scan(struct oprofile_session *session, const char *run, struct error *err)
{
    char *roots[] = {(char *)run, NULL};
    FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, compare_names);
    if (!walk)
        return error_errno(err, "%s", run);
    bool ok = true;
    for (const FTSENT *entry; ok && (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL) {
            oprofile_session_add(session, entry->fts_path);
        } else if (entry->fts_errno) {
            errno = entry->fts_errno;
            ok = error_errno(err, "%s", entry->fts_path);
        }
    }
    fts_close(walk);
    return ok;
}

void oprofile_session_free(struct oprofile_session *session)
{
    vec_free(&session->files);
    string_pool_free(&session->strings);
}

bool oprofile_load(const struct oprofile_file *file, struct oprofile_header *header,
                   oprofile_counts *counts, struct error *err)
{
    struct input input;
    if (!input_open(&input, file->path, err))
        return false;
    const bool ok = oprofile_parse(&input, header, counts, err);
    input_close(&input);
    return ok;
}

uint64_t oprofile_address(const struct binary *binary, bool is_kernel, uint64_t key)
{
    const struct binary_section *text = is_kernel ? binary_find_section(binary, ".text") : NULL;
    if (text)
        return text->address + key;
    uint64_t address;
    return binary_address_of_offset(binary, key, &address) ? address : key;
}
