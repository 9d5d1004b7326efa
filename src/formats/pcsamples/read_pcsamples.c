/* read_pcsamples.c - reads a DynamoRIO pc-sample log. A trace or fragment is charged whole to the
 * address where it starts, since an offset in the code cache is no offset in the program. */
#include "formats/format.h"
#include "formats/pcsamples/log.h"
#include "profile/tally.h"
#include "resolve/resolver.h"

static enum recognition recognise(const struct input *input)
{
    struct lines lines = lines_of(input, NULL);
    struct span line;
    const bool found = lines_next(&lines, &line) && (span_take(&line, "DynamoRIO library") ||
                                                     span_take(&line, "ITIMER distribution (") ||
                                                     span_take(&line, "PC PROFILING RESULTS"));
    return found ? SURELY_THIS_FORMAT : NOT_THIS_FORMAT;
}

static uint64_t program_address(const struct pcsample *sample)
{
    return sample->kind == PCSAMPLE_APP ? sample->pc : sample->tag;
}

static struct profile_location locate_by_label(struct profile *profile,
                                               const struct pcsample *sample)
{
    char *label = pcsample_label(sample);
    struct profile_function function = {.name = label, .address = sample->tag};
    if (sample->kind == PCSAMPLE_RUNTIME)
        function.object = profile_object(profile, (struct profile_object){.path = "[DynamoRIO]"});
    const struct profile_location location = {.address = program_address(sample),
                                              .function = profile_function(profile, function)};
    free(label);
    return location;
}

static void add_samples(const struct pcsample_log *log, struct binary *exe, struct profile *profile)
{
    struct resolver *resolver = exe ? resolver_new(profile, exe, binary_path(exe)) : NULL;
    struct tally tally = {.profile = profile};
    bool any_in_program = false, any_named = false;
    profile_add_event(profile, (struct profile_event){"hits", "Timer samples", ""});
    vec_for_each (sample, &log->samples) {
        const uint64_t address = program_address(sample);
        const bool in_program = sample->kind != PCSAMPLE_RUNTIME;
        const bool named = exe && in_program && binary_function_at(exe, address);
        const struct profile_location location =
            named ? resolver_locate(resolver, address, 0) : locate_by_label(profile, sample);
        tally_cost(&tally, (struct profile_cost){0, profile_location(profile, location)},
                   &sample->hits);
        any_in_program |= in_program;
        any_named |= named;
    }
    if (exe && any_in_program && !any_named)
        warning("no sample lies in %s: %s", binary_path(exe),
                binary_layout(exe)->position_independent
                    ? "the log does not say where it was loaded, so link it with -no-pie"
                    : "it may not be the program that was profiled");
    tally_free(&tally);
    resolver_free(resolver);
}

static bool read_log(const struct input *input, const struct read_options *options,
                     struct profile *profile, struct error *err)
{
    struct pcsample_log log;
    struct binary *exe = NULL;
    bool ok = pcsample_log_parse(input, &log, err) && pcsample_log_check(&log, input->path, err);
    if (ok && options->exe) {
        exe = binary_open(options->exe, err);
        ok = exe != NULL;
    }
    if (ok) {
        profile_set_fact(profile, "creator", "DynamoRIO");
        add_samples(&log, exe, profile);
    }
    binary_close(exe);
    pcsample_log_free(&log);
    return ok;
}

const struct reader reader_pcsamples = {"pcsamples", recognise, read_log};
