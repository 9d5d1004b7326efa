/* load_map.h - the file that lies beside BTS files and says what their addresses mean.
 *
 * It is a journal of JSON objects, one to a line, which docs/tracing.md describes. The records of
 * the first thread are in FILE, those of thread N in FILE.N, and the map is FILE.map. */
#pragma once

#include "base/alloc.h"

#define LOAD_MAP_SUFFIX ".map"
#define LOAD_MAP_FORMAT "quern load map"
enum { LOAD_MAP_VERSION = 1 };

/* The caller frees the result. */
static inline char *load_map_thread_path(const char *first_path, size_t thread)
{
    return thread ? xasprintf("%s.%zu", first_path, thread) : xstrdup(first_path);
}
