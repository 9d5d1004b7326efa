/* data_header.c - reads what a perf.data file says about its session. A seekable file has this in
 * sections before and after the records; a piped one has it in records of its own. */
#include "base/macros.h"
#include "perf/data_file.h"
#include "perf/event_names.h"
#include "symbols/binary.h"

enum { MAGIC_SIZE = 8, PIPED_HEADER_SIZE = 16, SECTION_SIZE = 16, FEATURE_WORDS = 4 };
enum { MOST_EVENTS = 4096 };

enum feature {
    FEATURE_BUILD_ID = 2,
    FEATURE_VERSION = 5,
    FEATURE_ARCHITECTURE = 6,
    FEATURE_COMMAND_LINE = 11,
    FEATURE_EVENT_NAMES = 12,
    FEATURE_DIRECTORY = 24,
};

bool perf_file_has_magic(const uint8_t *data, size_t size)
{
    return size >= MAGIC_SIZE &&
           (memcmp(data, "PERFILE2", MAGIC_SIZE) == 0 || memcmp(data, "2ELIFREP", MAGIC_SIZE) == 0);
}

/* A big-endian compiler fills a word of bit fields from the top. */
static unsigned attr_bits(const struct cursor *attr, uint64_t word, unsigned first, unsigned count)
{
    return word >> (attr->big_endian ? 64 - first - count : first) & ((1U << count) - 1);
}

/* Fields past the end of an older, shorter structure are 0. */
static struct perf_event_attr read_attr(struct cursor bytes)
{
    struct perf_event_attr attr = {.type = cursor_u32(&bytes)};
    attr.size = cursor_u32(&bytes);
    attr.config = cursor_u64(&bytes);
    attr.sample_period = cursor_u64(&bytes);
    attr.sample_type = cursor_u64(&bytes);
    attr.read_format = cursor_u64(&bytes);
    const uint64_t flags = cursor_u64(&bytes);
    attr.exclude_user = attr_bits(&bytes, flags, 4, 1);
    attr.exclude_kernel = attr_bits(&bytes, flags, 5, 1);
    attr.exclude_hv = attr_bits(&bytes, flags, 6, 1);
    attr.freq = attr_bits(&bytes, flags, 10, 1);
    attr.precise_ip = attr_bits(&bytes, flags, 15, 2);
    attr.sample_id_all = attr_bits(&bytes, flags, 18, 1);
    attr.exclude_host = attr_bits(&bytes, flags, 19, 1);
    attr.exclude_guest = attr_bits(&bytes, flags, 20, 1);
    cursor_take(&bytes, 3, sizeof(uint64_t)); /* Wake-ups and breakpoints. */
    attr.branch_sample_type = cursor_u64(&bytes);
    attr.sample_regs_user = cursor_u64(&bytes);
    return attr;
}

static bool add_event(struct perf_file *file, struct cursor attr, struct cursor ids)
{
    struct perf_events *events = &file->events;
    if (attr.left < PERF_ATTR_SIZE_VER0)
        return perf_file_fail(file, attr.at, "an event's description is too short");
    if (events->list.count == MOST_EVENTS)
        return perf_file_fail(file, attr.at, "there are more than 4096 events");
    if (events->ids.count + ids.left / sizeof(uint64_t) > file->whole.left / sizeof(uint64_t))
        return perf_file_fail(file, attr.at, "the events' lists of IDs overlap");
    while (ids.left >= sizeof(uint64_t))
        vec_push(&events->ids, {cursor_u64(&ids), events->list.count});
    struct perf_event event = {.attr = read_attr(attr)};
    event.name = perf_event_name(&event.attr);
    vec_push(&events->list, event);
    return true;
}

static void replace(char **text, const char *with)
{
    free(*text);
    *text = xstrdup(with);
}

static const char *take_sized_string(struct cursor *bytes)
{
    return cursor_string(bytes, cursor_u32(bytes));
}

static void add_build_id(struct perf_file *file, uint16_t misc, struct cursor *body)
{
    enum { MISC_HAS_SIZE = 1 << 15 };
    cursor_u32(body); /* The machine's process ID, for guests. */
    const struct cursor field = cursor_take(body, 1, PERF_BUILD_ID_SIZE + 4);
    const char *path = cursor_string(body, body->left);
    if (body->overrun)
        return;
    size_t size = PERF_BUILD_ID_SIZE;
    if (misc & MISC_HAS_SIZE)
        size = LESSER(size, field.at[PERF_BUILD_ID_SIZE]);
    else /* Shorter IDs were padded. */
        while (size && memcmp(field.at + size - 4, "\0\0\0\0", 4) == 0)
            size -= 4;
    char *text = build_id_text(field.at, size);
    vec_push(&file->build_ids, {string_pool_add(&file->strings, path, strlen(path)),
                                string_pool_add(&file->strings, text, strlen(text))});
    free(text);
}

static void read_build_ids(struct perf_file *file, struct cursor *bytes)
{
    while (bytes->left) {
        cursor_u32(bytes);
        const uint16_t misc = cursor_number(bytes, 2);
        struct cursor body = cursor_take(bytes, cursor_number(bytes, 2) - PERF_HEADER_SIZE, 1);
        add_build_id(file, misc, &body);
    }
}

static void read_command_line(struct perf_file *file, struct cursor *bytes)
{
    free(file->command);
    file->command = xcalloc(bytes->left + 1, 1);
    char *end = file->command;
    for (uint32_t count = cursor_u32(bytes); count && bytes->left; count--) {
        if (end != file->command)
            *end++ = ' ';
        end = stpcpy(end, take_sized_string(bytes));
    }
}

static void read_event_names(struct perf_file *file, struct cursor *bytes)
{
    const uint32_t count = cursor_u32(bytes), attr_size = cursor_u32(bytes);
    for (size_t i = 0; i < count && i < file->events.list.count; i++) {
        cursor_take(bytes, attr_size, 1);
        const uint32_t id_count = cursor_u32(bytes);
        const char *name = take_sized_string(bytes);
        cursor_take(bytes, id_count, sizeof(uint64_t));
        if (*name)
            replace(&file->events.list.items[i].name, name);
    }
}

static bool read_feature(struct perf_file *file, uint64_t feature, struct cursor bytes)
{
    const uint8_t *start = bytes.at;
    if (feature == FEATURE_DIRECTORY)
        return perf_file_fail(file, start, "recordings made with --threads cannot be read");
    if (!bytes.left)
        return true;
    if (feature == FEATURE_BUILD_ID)
        read_build_ids(file, &bytes);
    else if (feature == FEATURE_VERSION)
        replace(&file->version, take_sized_string(&bytes));
    else if (feature == FEATURE_ARCHITECTURE)
        replace(&file->architecture, take_sized_string(&bytes));
    else if (feature == FEATURE_COMMAND_LINE)
        read_command_line(file, &bytes);
    else if (feature == FEATURE_EVENT_NAMES)
        read_event_names(file, &bytes);
    return !bytes.overrun || perf_file_fail(file, start, "a section of the header is damaged");
}

/* Reads an offset and a size, and finds those bytes. */
static bool take_section(struct perf_file *file, struct cursor *table, struct cursor *section)
{
    struct cursor rest = file->whole;
    cursor_take(&rest, cursor_u64(table), 1);
    *section = cursor_take(&rest, cursor_u64(table), 1);
    return !(rest.overrun || table->overrun) ||
           perf_file_fail(file, file->whole.at + file->whole.left,
                          "the file is cut off: a section reaches past its end");
}

static bool read_features(struct perf_file *file, struct cursor *header)
{
    struct cursor table = file->whole, section;
    cursor_take(&table, file->records.at + file->records.left - file->whole.at, 1);
    for (unsigned word = 0; word < FEATURE_WORDS; word++)
        for (uint64_t bits = cursor_u64(header); bits; bits &= bits - 1)
            if (!take_section(file, &table, &section) ||
                !read_feature(file, 64 * word + __builtin_ctzll(bits), section))
                return false;
    return true;
}

static bool read_seekable(struct perf_file *file, struct cursor header)
{
    const uint64_t entry_size = cursor_u64(&header);
    struct cursor entries, ids;
    if (!take_section(file, &header, &entries) || !take_section(file, &header, &file->records))
        return false;
    if (!file->records.left)
        return perf_file_fail(file, file->records.at, "no data: perf record did not finish");
    while (entries.left) {
        const struct cursor attr = cursor_take(&entries, entry_size - SECTION_SIZE, 1);
        if (attr.overrun)
            return perf_file_fail(file, attr.at, "the table of events is damaged");
        if (!take_section(file, &entries, &ids) || !add_event(file, attr, ids))
            return false;
    }
    cursor_take(&header, 1, SECTION_SIZE); /* Event types, long unused. */
    return read_features(file, &header);
}

static void update_event(struct perf_file *file, struct cursor *body)
{
    enum { UPDATE_NAME = 2 };
    const uint64_t what = cursor_u64(body), id = cursor_u64(body);
    const uint32_t row = vec_find(&file->events.ids, &file->events.id_index, &id);
    const char *name = cursor_string(body, body->left);
    if (what == UPDATE_NAME && row != INTERN_MISSING && *name)
        replace(&file->events.list.items[file->events.ids.items[row].event].name, name);
}

static void read_piped(struct perf_file *file)
{
    perf_file_rewind(file);
    for (struct perf_record record; perf_file_next(file, &record);) {
        struct cursor body = record.body;
        if (record.type == PERF_TOOL_ATTR) {
            const struct cursor attr = cursor_take(&body, read_attr(body).size, 1);
            add_event(file, attr, body);
        } else if (record.type == PERF_TOOL_FEATURE) {
            const uint64_t feature = cursor_u64(&body);
            read_feature(file, feature, body);
        } else if (record.type == PERF_TOOL_BUILD_ID) {
            add_build_id(file, record.misc, &body);
        } else if (record.type == PERF_TOOL_EVENT_UPDATE) {
            update_event(file, &body);
        }
    }
}

bool perf_file_open(struct perf_file *file, const char *path, const uint8_t *data, size_t size,
                    struct error *err)
{
    *file = (struct perf_file){.path = path, .err = err, .whole = {.at = data, .left = size}};
    if (!perf_file_has_magic(data, size))
        return perf_file_fail(file, data, "not a perf.data file");
    file->whole.big_endian = data[0] == '2';
    struct cursor header = file->whole;
    cursor_take(&header, 1, MAGIC_SIZE);
    if (cursor_u64(&header) == PIPED_HEADER_SIZE) {
        file->records = header;
        read_piped(file);
    } else {
        read_seekable(file, header);
    }
    if (!file->failed && !file->events.list.count)
        perf_file_fail(file, data, "the file describes no event");
    perf_file_rewind(file);
    return !file->failed;
}

const char *perf_file_build_id(struct perf_file *file, const char *path)
{
    const char *key = string_pool_add(&file->strings, path, strlen(path));
    const uint32_t row = vec_find(&file->build_ids, &file->build_id_index, &key);
    return row == INTERN_MISSING ? "" : file->build_ids.items[row].build_id;
}
