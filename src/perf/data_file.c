/* data_file.c - steps through the records of a perf.data file.
 *
 * With `perf record -z`, the bodies of the compressed records form one zstd stream of further
 * records, which may straddle them. It is inflated a buffer at a time. */
#include "perf/data_file.h"

#include <zstd.h>

enum {
    INFLATED_ROOM = 1 << 18, /* A record is under 64 KiB. */
    /* Copies of stacks shrink a few hundred times. */
    LARGEST_RATIO = 4000,
};

struct perf_inflater {
    ZSTD_DCtx *context;
    ZSTD_inBuffer in;
    struct cursor ready;
    uint64_t total;
    uint8_t buffer[INFLATED_ROOM];
};

bool perf_file_fail(struct perf_file *file, const uint8_t *where, const char *cause)
{
    const uint64_t offset = (uintptr_t)where - (uintptr_t)file->whole.at;
    file->failed = true;
    return error_at_offset(file->err, file->path,
                           offset <= file->whole.left ? offset : file->offset, "%s", cause);
}

void perf_file_rewind(struct perf_file *file)
{
    file->rest = file->records;
    if (file->inflater)
        ZSTD_freeDCtx(file->inflater->context);
    free(file->inflater);
    file->inflater = NULL;
}

void perf_file_close(struct perf_file *file)
{
    perf_file_rewind(file);
    perf_events_free(&file->events);
    free(file->command);
    free(file->architecture);
    free(file->version);
    vec_free(&file->build_ids);
    row_index_free(&file->build_id_index);
    string_pool_free(&file->strings);
}

/* Takes the next record of `from` as the latest, if all of it is there. */
static bool take_record(struct perf_file *file, struct cursor *from)
{
    struct cursor header = *from;
    cursor_take(&header, 1, offsetof(struct perf_event_header, size));
    const size_t size = cursor_number(&header, sizeof(uint16_t));
    if (header.overrun || size > from->left)
        return false;
    if (size < PERF_HEADER_SIZE)
        return perf_file_fail(file, from->at, "a record has an impossible size");
    file->bytes = cursor_take(from, size, 1);
    return true;
}

static bool take_inflated(struct perf_file *file)
{
    struct perf_inflater *inflater = file->inflater;
    while (!take_record(file, &inflater->ready)) {
        if (file->failed)
            return false;
        const size_t kept = inflater->ready.left, consumed = inflater->in.pos;
        memmove(inflater->buffer, inflater->ready.at, kept);
        ZSTD_outBuffer out = {inflater->buffer, INFLATED_ROOM, kept};
        if (ZSTD_isError(ZSTD_decompressStream(inflater->context, &out, &inflater->in)))
            return perf_file_fail(file, NULL, "a compressed record is damaged");
        inflater->ready.at = inflater->buffer;
        inflater->ready.left = out.pos;
        inflater->total += out.pos - kept;
        if (inflater->total / LARGEST_RATIO > file->whole.left)
            return perf_file_fail(file, NULL, "the records expand more than 4000 times");
        if (out.pos == kept && inflater->in.pos == consumed)
            return false;
    }
    return true;
}

static void start_inflating(struct perf_file *file, const struct perf_record *record)
{
    struct cursor body = record->body;
    if (record->type == PERF_TOOL_COMPRESSED2) /* This kind is padded. */
        body = cursor_take(&body, cursor_u64(&body), 1);
    if (!file->inflater) {
        file->inflater = xcalloc(1, sizeof *file->inflater);
        file->inflater->context = ZSTD_createDCtx();
        file->inflater->ready =
            (struct cursor){.at = file->inflater->buffer, .big_endian = body.big_endian};
    }
    file->inflater->in = (ZSTD_inBuffer){body.at, body.left, 0};
    if (!file->inflater->context || body.overrun)
        perf_file_fail(file, NULL, "a compressed record cannot be read");
}

static bool take_plain(struct perf_file *file)
{
    file->offset = file->rest.at - file->whole.at;
    if (take_record(file, &file->rest))
        return true;
    if (!file->failed && (file->rest.left || (file->inflater && file->inflater->ready.left)))
        perf_file_fail(file, NULL, "the file is cut off in a record");
    return false;
}

/* Two kinds of record are followed by data that their size leaves out. */
static void take_payload(struct perf_file *file, struct perf_record *record)
{
    struct cursor body = record->body;
    if (record->type == PERF_TOOL_AUXTRACE)
        record->payload = cursor_take(&file->rest, cursor_u64(&body), 1);
    else if (record->type == PERF_TOOL_TRACING_DATA)
        record->payload = cursor_take(&file->rest, cursor_u32(&body), 1);
    if (file->rest.overrun)
        perf_file_fail(file, NULL, "the file is cut off in the data that follows a record");
}

bool perf_file_next(struct perf_file *file, struct perf_record *record)
{
    while (!file->failed) {
        file->inflated = file->inflater && take_inflated(file);
        if (file->failed || (!file->inflated && !take_plain(file)))
            break;
        const char *fault = perf_record_decode(&file->events, file->bytes, record);
        if (fault)
            return perf_file_fail(file, NULL, fault);
        if (file->inflated)
            return true;
        if (record->type != PERF_TOOL_COMPRESSED && record->type != PERF_TOOL_COMPRESSED2) {
            take_payload(file, record);
            return !file->failed;
        }
        start_inflating(file, record);
    }
    return false;
}
