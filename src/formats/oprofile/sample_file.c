/* sample_file.c - OProfile dumps its C structs as they lie in memory, so the header's layout
 * depends on the writer's release and ABI. Only one of a version's layouts fits a file's length,
 * which makes the session's `abi` file, often missing, unnecessary. */
#include "formats/oprofile/sample_file.h"

#include <string.h>

#include "base/macros.h"
#include "formats/words.h"

enum { VERSION_AT = 4, PERIOD_AT = 20, KERNEL_AT = 24 };
enum { DESCRIPTOR_SIZE = 32, NODE_SIZE = 16, BUCKET_SIZE = 4 };
enum { FIRST_VERSION_WITH_WIDE_TIME = 0x12 };

/* The flag for a kernel callee follows the time. */
static const struct layout {
    unsigned version, header_size, mtime_at, mtime_width;
} layouts[] = {
    {0x13, 72, 40, 8}, {0x13, 64, 36, 8}, /* Each line: 8-byte alignment, then i386. */
    {0x12, 88, 40, 8}, {0x12, 80, 36, 8}, /* 0.9.8 and 0.9.9 */
    {0x11, 88, 40, 8}, {0x11, 76, 36, 4}, /* 0.9.4 to 0.9.7 */
    {0x10, 88, 40, 8}, {0x10, 76, 36, 4}, /* 0.9.3 */
    {0x10, 80, 40, 8}, {0x10, 64, 36, 4}, /* 0.9 to 0.9.2 */
    {0x10, 72, 40, 4},                    /* The same on 32-bit Arm and PowerPC. */
};

struct view {
    const struct input *input;
    bool big_endian;
};

static uint64_t field(struct view file, uint64_t offset, unsigned width)
{
    return word_load(file.input->data + offset, width, file.big_endian);
}

/* The length that the file should have with this layout, or 0 if its descriptor makes no sense. */
static uint64_t expected_size(struct view file, const struct layout *layout)
{
    if (file.input->size < layout->header_size + DESCRIPTOR_SIZE)
        return 0;
    const uint64_t capacity = field(file, layout->header_size, 4);
    if (capacity == 0 || (capacity & (capacity - 1)) ||
        field(file, layout->header_size + 4, 4) > capacity)
        return 0;
    return layout->header_size + DESCRIPTOR_SIZE + capacity * (NODE_SIZE + BUCKET_SIZE);
}

static const struct layout *find_layout(struct view file, struct error *err)
{
    const struct input *input = file.input;
    const unsigned version = field(file, VERSION_AT, 4);
    error_at_offset(err, input->path, VERSION_AT, "unknown OProfile file version 0x%x", version);
    uint64_t claimed = 0;
    for (const struct layout *layout = layouts; layout < layouts + COUNT_OF(layouts); layout++) {
        if (layout->version != version)
            continue;
        const uint64_t expected = expected_size(file, layout);
        if (expected == input->size)
            return layout;
        claimed = claimed ? claimed : expected;
        if (claimed)
            error_at_offset(err, input->path, LESSER(claimed, input->size),
                            "the file is %s: its table of samples should end at offset %llu",
                            claimed > input->size ? "cut off" : "too long",
                            (unsigned long long)claimed);
        else
            error_at_offset(err, input->path, LESSER(layout->header_size, input->size),
                            "the table of samples is cut off or has an impossible size");
    }
    return NULL;
}

static struct oprofile_header parse_header(struct view file, const struct layout *layout)
{
    /* Old 32-bit Arm and PowerPC files look like 64-bit ones, but have a 4-byte time. */
    unsigned width = layout->mtime_width;
    if (layout->version < FIRST_VERSION_WITH_WIDE_TIME &&
        field(file, layout->mtime_at, width) > UINT32_MAX)
        width = 4;
    return (struct oprofile_header){
        .period = field(file, PERIOD_AT, 4),
        .mtime = (int64_t)field(file, layout->mtime_at, width),
        .is_kernel = field(file, KERNEL_AT, 4),
        .callee_is_kernel = field(file, layout->mtime_at + width, 4),
    };
}

bool oprofile_parse(const struct input *input, struct oprofile_header *header,
                    oprofile_counts *counts, struct error *err)
{
    if (input->size < VERSION_AT + 4)
        return error_at_offset(err, input->path, input->size, "the file is cut off in its header");
    if (memcmp(input->data, OPROFILE_MAGIC, strlen(OPROFILE_MAGIC)) != 0)
        return error_at_offset(err, input->path, 0, "not an OProfile sample file");
    const struct view file = {input, .big_endian = input->data[VERSION_AT] == 0};
    const struct layout *layout = find_layout(file, err);
    if (!layout)
        return false;
    *header = parse_header(file, layout);

    const uint64_t used = field(file, layout->header_size + 4, 4);
    for (uint64_t node = 1; node < used; node++) { /* Node 0 ends the hash chains. */
        const uint64_t at = layout->header_size + DESCRIPTOR_SIZE + node * NODE_SIZE;
        vec_push(counts, {field(file, at, 8), field(file, at + 8, 4)});
    }
    return true;
}

static int compare_keys(const void *a, const void *b)
{
    return ORDER(((const struct oprofile_count *)a)->key, ((const struct oprofile_count *)b)->key);
}

void oprofile_counts_merge(oprofile_counts *counts)
{
    vec_sort(counts, compare_keys);
    size_t kept = 0;
    vec_for_each (entry, counts) {
        if (kept > 0 && counts->items[kept - 1].key == entry->key)
            counts->items[kept - 1].count += entry->count;
        else
            counts->items[kept++] = *entry;
    }
    counts->count = kept;
}
