/* source_cache.c - one file for each build ID, in the host's own layout:
 *
 *     header, ranges, an entry for each unit, then the tables of the units
 *
 * It is mapped, and a unit is checked only when it is asked for. */
#include "symbols/source_cache.h"

#include <fcntl.h>
#include <libdeflate.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/intern.h"
#include "base/output.h"
#include "symbols/cache_folder.h"

#define SUFFIX ".quern-lines"

/* Raise the revision with any change to this layout or to what is read from a unit. */
enum { REVISION = 3, LARGEST_FILE = 64 << 20 };
enum { LINES, SPANS, SCOPES, TEXT, TABLES };

struct identity {
    char version[24];
    uint64_t revision, debug_size;
    int64_t debug_mtime;
};

struct header {
    struct identity identity;
    uint32_t range_count, unit_count;
    uint64_t checksum; /* Of the ranges and entries. */
};

struct stored_entry {
    uint64_t offset; /* Of the unit in the debug file. */
    uint32_t sizes[TABLES];
    uint64_t checksum;
};

struct entry {
    struct stored_entry stored;
    const void *tables[TABLES];
};

struct source_cache {
    char *folder, *path;
    struct identity identity;
    void *mapping;
    size_t size;
    const struct layer *ranges;
    size_t range_count;
    VEC(struct entry) entries;
    struct row_index index;
    bool changed;
};

static uint32_t checksum_of(const struct entry *entry)
{
    uint32_t sum = 0;
    for (size_t i = 0; i < TABLES; i++)
        if (entry->stored.sizes[i])
            sum = libdeflate_crc32(sum, entry->tables[i], entry->stored.sizes[i]);
    return sum;
}

static void map_file(struct source_cache *cache)
{
    const int fd = open(cache->path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return;
    struct stat status;
    void *mapping = MAP_FAILED;
    if (fstat(fd, &status) == 0 && status.st_uid == geteuid() &&
        status.st_size >= (off_t)sizeof(struct header))
        mapping = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    if (mapping != MAP_FAILED) {
        cache->mapping = mapping;
        cache->size = status.st_size;
    }
}

static void read_entries(struct source_cache *cache)
{
    const struct header *header = cache->mapping;
    const size_t listed = header->range_count * sizeof(struct layer) +
                          header->unit_count * sizeof(struct stored_entry);
    if (memcmp(&header->identity, &cache->identity, sizeof cache->identity) != 0 ||
        listed > cache->size - sizeof *header ||
        libdeflate_crc32(0, header + 1, listed) != header->checksum)
        return;
    cache->ranges = (const struct layer *)(header + 1);
    cache->range_count = header->range_count;
    const struct stored_entry *stored = (const void *)(cache->ranges + cache->range_count);
    size_t used = sizeof *header + listed;
    for (size_t i = 0; i < header->unit_count; i++) {
        struct entry entry = {.stored = stored[i]};
        for (size_t table = 0; table < TABLES; table++) {
            if (entry.stored.sizes[table] > cache->size - used)
                return;
            entry.tables[table] = (const char *)cache->mapping + used;
            used += entry.stored.sizes[table];
        }
        vec_push(&cache->entries, entry);
    }
}

struct source_cache *source_cache_open(const struct elf_file *debug_file)
{
    const size_t info = elf_file_section_named(debug_file, ".debug_info");
    const bool compressed = elf_file_section_header(debug_file, info).sh_flags & SHF_COMPRESSED;
    char *folder = compressed && *debug_file->build_id ? cache_folder_path() : NULL;
    if (!folder)
        return NULL;
    struct source_cache *cache = xcalloc(1, sizeof *cache);
    cache->folder = folder;
    cache->path = xasprintf("%s/%s" SUFFIX, folder, debug_file->build_id);
    cache->identity =
        (struct identity){QUERN_VERSION, REVISION, debug_file->size, debug_file->layout.mtime};
    map_file(cache);
    if (cache->mapping)
        read_entries(cache);
    return cache;
}

#define FILL(vec, bytes, size)                                                                     \
    do {                                                                                           \
        vec_resize(vec, (size) / sizeof *(vec)->items);                                            \
        memcpy((vec)->items, bytes, (vec)->count * sizeof *(vec)->items);                          \
    } while (0)

bool source_cache_get_ranges(const struct source_cache *cache, layer_list *ranges)
{
    if (cache->ranges)
        FILL(ranges, cache->ranges, cache->range_count * sizeof *cache->ranges);
    return cache->ranges != NULL;
}

/* Whether every reference stays inside the unit. */
static bool is_sound(const struct source_unit *unit)
{
    const size_t text = unit->text.count;
    bool sound = text && unit->text.items[text - 1] == '\0';
    vec_for_each (line, &unit->lines)
        sound &= line->file < text;
    vec_for_each (span, &unit->spans)
        sound &= span->scope <= unit->scopes.count;
    vec_for_each (scope, &unit->scopes)
        sound &= scope->parent <= (size_t)(scope - unit->scopes.items) && scope->symbol < text &&
                 scope->file < text && scope->call_file < text;
    return sound;
}

bool source_cache_get_unit(struct source_cache *cache, uint64_t offset, struct source_unit *unit)
{
    const uint32_t row = vec_find(&cache->entries, &cache->index, &offset);
    if (row == INTERN_MISSING)
        return false;
    const struct entry *entry = &cache->entries.items[row];
    if (checksum_of(entry) != entry->stored.checksum)
        return false;
    FILL(&unit->lines, entry->tables[LINES], entry->stored.sizes[LINES]);
    FILL(&unit->spans, entry->tables[SPANS], entry->stored.sizes[SPANS]);
    FILL(&unit->scopes, entry->tables[SCOPES], entry->stored.sizes[SCOPES]);
    FILL(&unit->text, entry->tables[TEXT], entry->stored.sizes[TEXT]);
    if (is_sound(unit))
        return true;
    source_unit_free(unit);
    return false;
}

#define SIZE_OF(vec) ((vec).count * sizeof *(vec).items)

void source_cache_put_unit(struct source_cache *cache, uint64_t offset,
                           const struct source_unit *unit)
{
    const size_t sizes[] = {SIZE_OF(unit->lines), SIZE_OF(unit->spans), SIZE_OF(unit->scopes),
                            SIZE_OF(unit->text)};
    if (sizes[LINES] + sizes[SPANS] + sizes[SCOPES] + sizes[TEXT] > LARGEST_FILE)
        return;
    struct entry entry = {
        .stored = {offset, {sizes[LINES], sizes[SPANS], sizes[SCOPES], sizes[TEXT]}, 0},
        .tables = {unit->lines.items, unit->spans.items, unit->scopes.items, unit->text.items},
    };
    entry.stored.checksum = checksum_of(&entry);
    const uint32_t damaged = vec_find(&cache->entries, &cache->index, &offset);
    if (damaged == INTERN_MISSING)
        vec_push(&cache->entries, entry);
    else
        cache->entries.items[damaged] = entry;
    cache->changed = true;
}

static void write_contents(const struct source_cache *cache, const layer_list *ranges, FILE *out)
{
    struct header header = {cache->identity, ranges->count, cache->entries.count,
                            libdeflate_crc32(0, ranges->items, SIZE_OF(*ranges))};
    vec_for_each (entry, &cache->entries)
        header.checksum = libdeflate_crc32(header.checksum, &entry->stored, sizeof entry->stored);
    fwrite(&header, sizeof header, 1, out);
    fwrite(ranges->items, sizeof *ranges->items, ranges->count, out);
    vec_for_each (entry, &cache->entries)
        fwrite(&entry->stored, sizeof entry->stored, 1, out);
    vec_for_each (entry, &cache->entries)
        for (size_t i = 0; i < TABLES; i++)
            if (entry->stored.sizes[i])
                fwrite(entry->tables[i], 1, entry->stored.sizes[i], out);
}

static void save(const struct source_cache *cache, const layer_list *ranges)
{
    size_t size = SIZE_OF(*ranges);
    vec_for_each (entry, &cache->entries)
        for (size_t i = 0; i < TABLES; i++)
            size += entry->stored.sizes[i];
    struct stat status;
    if (size > LARGEST_FILE || !cache_folder_prepare(cache->folder, SUFFIX) ||
        (lstat(cache->path, &status) == 0 && !S_ISREG(status.st_mode)))
        return;
    struct output out;
    struct error ignored;
    if (!output_open(&out, cache->path, &ignored))
        return;
    write_contents(cache, ranges, out.stream);
    output_commit(&out, &ignored);
}

void source_cache_close(struct source_cache *cache, const layer_list *ranges)
{
    if (!cache)
        return;
    if (cache->changed)
        save(cache, ranges);
    if (cache->mapping)
        munmap(cache->mapping, cache->size);
    vec_free(&cache->entries);
    row_index_free(&cache->index);
    free(cache->folder);
    free(cache->path);
    free(cache);
}
