/* parts.c - chooses parts by thread, process or region. */
#include "profile/parts.h"

#include <string.h>

#include "profile/names.h"

bool *parts_of_thread(const struct profile *profile, uint32_t thread)
{
    bool *parts = xcalloc(profile->parts.count, sizeof *parts);
    for (size_t i = 0; i < profile->parts.count; i++)
        parts[i] = profile->parts.items[i].thread == thread;
    return parts;
}

bool *parts_of_process(const struct profile *profile, uint32_t process)
{
    bool *parts = xcalloc(profile->parts.count, sizeof *parts);
    for (size_t i = 0; i < profile->parts.count; i++)
        parts[i] = profile->threads.items[profile->parts.items[i].thread].process == process;
    return parts;
}

static bool *parts_within(const struct profile *profile, const char *wanted,
                          bool (*matches)(const char *wanted, const char *name))
{
    bool *inside = xcalloc(profile->regions.count, sizeof *inside);
    for (size_t i = 1; i < profile->regions.count; i++) {
        const struct profile_region *region = &profile->regions.items[i];
        inside[i] = inside[region->parent] || matches(wanted, region->name);
    }
    bool *parts = xcalloc(profile->parts.count, sizeof *parts);
    for (size_t i = 0; i < profile->parts.count; i++)
        parts[i] = inside[profile->parts.items[i].region];
    free(inside);
    return parts;
}

static bool is_same(const char *wanted, const char *name)
{
    return strcmp(wanted, name) == 0;
}

bool *parts_of_region(const struct profile *profile, const char *name)
{
    return parts_within(profile, name, is_same);
}

bool *parts_of_regions_matching(const struct profile *profile, const char *glob)
{
    return parts_within(profile, glob, name_matches);
}
