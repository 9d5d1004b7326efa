/* events.c - picks out the event that a user named. */
#include "profile/events.h"

int events_choose(const struct profile *profile, const char *name, struct error *err)
{
    const int index = name ? profile_find_event(profile, name) : 0;
    if (profile->events.count == 0) {
        error_set(err, "the profile has no events");
        return -1;
    }
    if (index < 0) {
        error_set(err, "the profile has no event '%s'; it has", name);
        vec_for_each (event, &profile->events)
            error_set(err, "%s %s", err->text, event->name);
    }
    return index;
}

static void keep_column(profile_values *values, size_t width, size_t column)
{
    values->count /= width;
    for (size_t row = 0; row < values->count; row++)
        values->items[row] = values->items[row * width + column];
}

bool events_keep_only(struct profile *profile, const char *name, struct error *err)
{
    const int event = events_choose(profile, name, err);
    if (event < 0)
        return false;
    const size_t width = profile->events.count;
    keep_column(&profile->cost_values, width, (size_t)event);
    keep_column(&profile->call_values, width, (size_t)event);
    keep_column(&profile->sample_values, width, (size_t)event);
    profile->events.items[0] = profile->events.items[event];
    profile->totals[0] = profile->totals[event];
    for (; profile->events.count > 1; profile->events.count--)
        profile->totals[profile->events.count - 1] = 0;
    return true;
}
