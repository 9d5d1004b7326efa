/* write_callgrind.c - the whole profile as one part, in the style that most viewers read. */
#include <inttypes.h>

#include "formats/callgrind/emit.h"
#include "formats/format.h"

static bool has_addresses(const struct profile *profile)
{
    vec_for_each (location, &profile->locations)
        if (location->address)
            return true;
    return false;
}

static void write_header(const struct profile *profile, FILE *out)
{
    fputs("# callgrind format\nversion: 1\ncreator: quern " QUERN_VERSION "\n", out);
    const struct profile_process *first = &profile->processes.items[profile->processes.count > 1];
    if (first->pid)
        fprintf(out, "pid: %" PRIu32 "\n", first->pid);
    const char *command = profile_fact(profile, "command");
    command = command ? command : first->command;
    if (*command)
        callgrind_emit_header(out, "cmd:", command);
    fputs("part: 1\n", out);
    callgrind_emit_facts(out, profile);
}

static bool write_callgrind(const struct profile *profile, const struct write_options *options,
                            FILE *out, struct error *err)
{
    (void)options;
    if (profile->events.count == 0)
        return error_set(err, "a Callgrind file needs an event, and the profile has none");
    write_header(profile, out);
    struct callgrind_emitter *emitter =
        callgrind_emitter_new(&(struct callgrind_style){.dump_instr = has_addresses(profile),
                                                        .dump_line = true,
                                                        .compress_strings = true,
                                                        .compress_pos = true,
                                                        .jumps = true,
                                                        .event_titles = true});
    callgrind_emit_part(emitter, out, profile, NULL, NULL);
    callgrind_emitter_free(emitter);
    return true;
}

const struct writer writer_callgrind = {.name = "callgrind", .write = write_callgrind};
