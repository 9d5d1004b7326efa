/* sampled.c - adds sampled events and their samples to a profile. */
#include "profile/sampled.h"

#include "base/span.h"

static const char *unit_of_period(const char *name)
{
    struct span rest = span_of(name);
    return span_take(&rest, "cpu-clock") || span_take(&rest, "task-clock") ? "nanoseconds" : "";
}

bool sampled_event_add(struct profile *profile, const char *name, bool has_period,
                       struct sampled_event *event)
{
    event->samples = profile_add_event(profile, (struct profile_event){name, "Samples", ""});
    event->period = -1;
    if (has_period) {
        char *period = xasprintf("%s period", name);
        event->period =
            profile_add_event(profile, (struct profile_event){period, "What the samples stand for",
                                                              unit_of_period(name)});
        free(period);
    }
    return event->samples >= 0 && (!has_period || event->period >= 0);
}

void sampled_tally(struct tally *tally, struct profile_sample sample, struct sampled_event event,
                   uint64_t count, uint64_t period)
{
    uint64_t values[PROFILE_MAX_EVENTS] = {0};
    values[event.samples] = count;
    if (event.period >= 0)
        values[event.period] = period;
    const uint32_t innermost = tally->profile->stacks.items[sample.stack].location;
    tally_cost(tally, (struct profile_cost){sample.part, innermost}, values);
    tally_sample(tally, sample, values);
}
