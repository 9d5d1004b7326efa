/* write_cachegrind.c - lists self cost by file, function and line, with every event spelled out. */
#include <inttypes.h>
#include <string.h>

#include "base/escape.h"
#include "formats/callgrind/cachegrind.h"
#include "formats/callgrind/emit.h"
#include "formats/callgrind/plan.h"
#include "formats/format.h"
#include "profile/values.h"

/* cg_annotate decodes the file as UTF-8, so other bytes are escaped. */
static void put_name(FILE *out, const char *key, const char *name)
{
    fputs(key, out);
    escape_terminal_to(out, name[strspn(name, " ")] ? name : "???");
    fputc('\n', out);
}

void cachegrind_emit(FILE *out, const struct profile *profile, const bool *parts)
{
    const size_t width = profile->events.count;
    uint64_t totals[PROFILE_MAX_EVENTS] = {0};
    const char *last_file = NULL, *last_name = NULL;
    callgrind_emit_events(out, profile);
    struct plan *plan = plan_new(profile, parts, false, true);
    for (const struct planned_position *position; (position = plan_next(plan));) {
        if (!position->has_cost)
            continue;
        const char *file = profile->files.items[position->location.file].path;
        const char *name = profile->functions.items[position->location.function].name;
        if (file != last_file)
            put_name(out, "fl=", file);
        if (file != last_file || name != last_name)
            put_name(out, "fn=", name);
        last_file = file;
        last_name = name;
        fprintf(out, "%" PRIu32, position->location.line);
        callgrind_emit_totals(out, "", position->values, width);
        values_add(totals, position->values, width);
    }
    plan_free(plan);
    callgrind_emit_totals(out, "summary:", totals, width);
}

static bool write_cachegrind(const struct profile *profile, const struct write_options *options,
                             FILE *out, struct error *err)
{
    (void)options;
    if (profile->events.count == 0)
        return error_set(err, "a Cachegrind file needs an event, and the profile has none");
    const char *command = profile_fact(profile, "command");
    callgrind_emit_facts(out, profile);
    callgrind_emit_header(out, "cmd:", command && *command ? command : "???");
    cachegrind_emit(out, profile, NULL);
    return true;
}

const struct writer writer_cachegrind = {.name = "cachegrind", .write = write_cachegrind};
