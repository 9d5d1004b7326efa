/* geometry.h - the shapes of simulated caches: reading, checking and choosing them. */
#pragma once

#include "base/error.h"

enum cache_level { CACHE_I1, CACHE_D1, CACHE_LL, CACHE_LEVELS };

/* No access is wider than the shortest line, so none touches more than two lines. */
enum { SHORTEST_LINE = 32, LONGEST_LINE = 4096, MOST_WAYS = 4096 };
#define LARGEST_CACHE (1ull << 31)

struct cache_geometry {
    uint32_t size, ways, line; /* Sizes are in bytes. */
};

extern const char *const cache_level_names[CACHE_LEVELS];

/* Reads "SIZE,WAYS,LINE", and refuses a cache that cannot be built. */
bool geometry_parse(const char *text, struct cache_geometry *geometry, struct error *err);

/* The same on every machine: 32 KiB 8-way first levels and an 8 MiB 16-way last level. */
struct cache_geometry geometry_standard(enum cache_level level);
/* This machine's cache, made buildable; the standard one where the machine does not say. */
struct cache_geometry geometry_of_host(enum cache_level level);
/* Rounds the number of sets down to a power of two, and makes up for it with ways. */
struct cache_geometry geometry_fit(struct cache_geometry geometry);

/* "32768 B, 64 B, 8-way associative". The caller frees the result. */
char *geometry_describe(struct cache_geometry geometry);
