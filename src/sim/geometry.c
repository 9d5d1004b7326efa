/* geometry.c - the rules for a cache's shape. */
#include "sim/geometry.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/span.h"

const char *const cache_level_names[CACHE_LEVELS] = {"I1", "D1", "LL"};

static bool is_power_of_two(uint64_t number)
{
    return number && !(number & (number - 1));
}

static bool check(uint64_t size, uint64_t ways, uint64_t line, struct error *err)
{
    if (!is_power_of_two(line) || line < SHORTEST_LINE || line > LONGEST_LINE)
        return error_set(err, "the line size must be a power of two from %d to %d", SHORTEST_LINE,
                         LONGEST_LINE);
    if (ways < 1 || ways > MOST_WAYS)
        return error_set(err, "the associativity must be from 1 to %d", MOST_WAYS);
    if (size <= line || size > LARGEST_CACHE)
        return error_set(err, "the size must be more than one line and at most 2 GiB");
    if (size % (ways * line) || !is_power_of_two(size / (ways * line)))
        return error_set(err, "the number of sets, size / (associativity * line size), must be a "
                              "power of two");
    return true;
}

bool geometry_parse(const char *text, struct cache_geometry *geometry, struct error *err)
{
    struct span rest = span_of(text);
    uint64_t size, ways, line;
    if (!span_decimal(&rest, &size) || !span_take(&rest, ",") || !span_decimal(&rest, &ways) ||
        !span_take(&rest, ",") || !span_decimal(&rest, &line) || !span_is_empty(rest))
        return error_set(err, "expected SIZE,ASSOCIATIVITY,LINE_SIZE, as in 32768,8,64");
    if (!check(size, ways, line, err))
        return false;
    *geometry = (struct cache_geometry){size, ways, line};
    return true;
}

struct cache_geometry geometry_standard(enum cache_level level)
{
    return level == CACHE_LL ? (struct cache_geometry){8 << 20, 16, 64}
                             : (struct cache_geometry){32 << 10, 8, 64};
}

struct cache_geometry geometry_fit(struct cache_geometry geometry)
{
    const uint32_t lines = geometry.size / geometry.line;
    uint32_t sets = 1;
    while (sets * 2 <= lines / geometry.ways)
        sets *= 2;
    geometry.ways = (lines + sets / 2) / sets;
    geometry.size = sets * geometry.ways * geometry.line;
    return geometry;
}

struct cache_geometry geometry_of_host(enum cache_level level)
{
    static const int names[][3] = {
        {_SC_LEVEL1_ICACHE_SIZE, _SC_LEVEL1_ICACHE_ASSOC, _SC_LEVEL1_ICACHE_LINESIZE},
        {_SC_LEVEL1_DCACHE_SIZE, _SC_LEVEL1_DCACHE_ASSOC, _SC_LEVEL1_DCACHE_LINESIZE},
        {_SC_LEVEL2_CACHE_SIZE, _SC_LEVEL2_CACHE_ASSOC, _SC_LEVEL2_CACHE_LINESIZE},
        {_SC_LEVEL3_CACHE_SIZE, _SC_LEVEL3_CACHE_ASSOC, _SC_LEVEL3_CACHE_LINESIZE},
    };
    const int *name = names[level + (level == CACHE_LL && sysconf(_SC_LEVEL3_CACHE_SIZE) > 0)];
    const long size = sysconf(name[0]), ways = sysconf(name[1]), line = sysconf(name[2]);
    struct cache_geometry geometry = geometry_standard(level);
    if (size <= 0 || size > (long)LARGEST_CACHE / 2 || line <= 0)
        return geometry;
    geometry = geometry_fit((struct cache_geometry){size, ways > 0 ? ways : geometry.ways, line});
    struct error ignored;
    return check(geometry.size, geometry.ways, geometry.line, &ignored) ? geometry
                                                                        : geometry_standard(level);
}

char *geometry_describe(struct cache_geometry geometry)
{
    if (geometry.ways == 1)
        return xasprintf("%" PRIu32 " B, %" PRIu32 " B, direct-mapped", geometry.size,
                         geometry.line);
    return xasprintf("%" PRIu32 " B, %" PRIu32 " B, %" PRIu32 "-way associative", geometry.size,
                     geometry.line, geometry.ways);
}
