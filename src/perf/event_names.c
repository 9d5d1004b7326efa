/* event_names.c - one table of generic events, read in both directions. */
#include "perf/event_names.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/span.h"

static const struct {
    const char *name;
    uint32_t type, config;
} generic[] = {
    {"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"cache-references", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES},
    {"cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    {"branches", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
    {"bus-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BUS_CYCLES},
    {"stalled-cycles-frontend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND},
    {"stalled-cycles-backend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND},
    {"ref-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES},
    {"cpu-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK},
    {"task-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK},
    {"page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"context-switches", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"cpu-migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS},
    {"minor-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN},
    {"major-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ},
    {"alignment-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_ALIGNMENT_FAULTS},
    {"emulation-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_EMULATION_FAULTS},
    /* Other spellings. */
    {"cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"branch-instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS},
};

/* A cache event's config has a byte each for the cache, the operation and whether it missed. */
static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
                                     "iTLB",      "branch",    "node"};
static const char *const accesses[][2] = {
    {"-loads", "-load-misses"}, {"-stores", "-store-misses"}, {"-prefetches", "-prefetch-misses"}};

static bool set(struct perf_event_attr *attr, uint32_t type, uint64_t config)
{
    attr->type = type;
    attr->config = config;
    return true;
}

bool perf_event_from_name(const char *name, struct perf_event_attr *attr)
{
    for (size_t i = 0; i < COUNT_OF(generic); i++)
        if (strcmp(name, generic[i].name) == 0)
            return set(attr, generic[i].type, generic[i].config);
    struct span rest = span_of(name);
    uint64_t raw;
    if (span_take(&rest, "r") && span_hex(&rest, &raw) && span_is_empty(rest))
        return set(attr, PERF_TYPE_RAW, raw);
    for (size_t cache = 0; cache < COUNT_OF(caches); cache++) {
        rest = span_of(name);
        if (!span_take(&rest, caches[cache]))
            continue;
        for (size_t i = 0; i < 2 * COUNT_OF(accesses); i++)
            if (span_equals(rest, accesses[i / 2][i % 2]))
                return set(attr, PERF_TYPE_HW_CACHE, cache | i / 2 << 8 | i % 2 << 16);
    }
    return false;
}

static char *bare_name(const struct perf_event_attr *attr)
{
    for (size_t i = 0; i < COUNT_OF(generic); i++)
        if (attr->type == generic[i].type && attr->config == generic[i].config)
            return xstrdup(generic[i].name);
    const uint8_t cache = attr->config, operation = attr->config >> 8, missed = attr->config >> 16;
    if (attr->type == PERF_TYPE_HW_CACHE && cache < COUNT_OF(caches) &&
        operation < COUNT_OF(accesses) && missed <= 1)
        return xasprintf("%s%s", caches[cache], accesses[operation][missed]);
    if (attr->type == PERF_TYPE_RAW)
        return xasprintf("r%llx", attr->config);
    return xasprintf("event-%u-%llx", attr->type, attr->config);
}

char *perf_event_name(const struct perf_event_attr *attr)
{
    const bool levels = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;
    /* perf shows the choice of host and guest only under this odd condition. */
    const bool sides = attr->exclude_host || attr->exclude_guest == (levels || attr->precise_ip);
    char modifiers[16];
    snprintf(modifiers, sizeof modifiers, "%s%s%s%.*s%s%s",
             levels && !attr->exclude_kernel ? "k" : "", levels && !attr->exclude_user ? "u" : "",
             levels && !attr->exclude_hv ? "h" : "", (int)attr->precise_ip, "ppp",
             sides && !attr->exclude_host ? "H" : "", sides && !attr->exclude_guest ? "G" : "");
    char *bare = bare_name(attr),
         *name = xasprintf("%s%s%s", bare, *modifiers ? ":" : "", modifiers);
    free(bare);
    return name;
}
