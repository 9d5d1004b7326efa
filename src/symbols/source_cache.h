/* source_cache.h - keeps units that were read from a compressed, separate debug file on disk.
 *
 * Inflating and parsing the part of libc's that a small program touches takes longer than
 * recording that program. The cache only saves time: whatever is missing, stale or damaged in it
 * is read from the debug file again, and failures to write it are ignored. */
#pragma once

#include "symbols/elf_file.h"
#include "symbols/overlay.h"
#include "symbols/source_unit.h"

struct source_cache;

/* Returns NULL if caching is turned off or the file is not worth it. */
struct source_cache *source_cache_open(const struct elf_file *debug_file);

/* Each fills its last argument, which is empty, and returns false if the cache does not have it. */
bool source_cache_get_ranges(const struct source_cache *cache, layer_list *ranges);
bool source_cache_get_unit(struct source_cache *cache, uint64_t offset, struct source_unit *unit);

/* The unit's tables must stay in place until the cache is closed. */
void source_cache_put_unit(struct source_cache *cache, uint64_t offset,
                           const struct source_unit *unit);

/* Replaces the file atomically if there are new units. Accepts NULL. */
void source_cache_close(struct source_cache *cache, const layer_list *ranges);
