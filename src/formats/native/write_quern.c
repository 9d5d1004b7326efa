/* write_quern.c - writes the native format a chunk at a time, so that memory use stays flat. */
#include <endian.h>
#include <string.h>
#include <zstd.h>

#include "base/macros.h"
#include "formats/format.h"
#include "formats/native/layout.h"

enum {
    COMPRESSION_LEVEL = 1,   /* Recording waits for this. */
    WORTH_A_THREAD = 100000, /* Locations. */
    CHUNK_TEXT_BYTES = 1 << 20,
    LONGEST_VARINT = 10,
    CHUNK_OVERHEAD = 256, /* More than the tags and lengths of a chunk's fields take. */
};

struct packer {
    const struct profile *profile;
    FILE *out;
    ZSTD_CCtx *zstd;
    union {
        int64_t numbers[NATIVE_CHUNK_ROWS];
        ProtobufCBinaryData texts[NATIVE_CHUNK_ROWS];
    } columns[NATIVE_MAX_COLUMNS];
    VEC(uint64_t) values;
    VEC(uint8_t) packed;
    uint8_t compressed[1 << 17];
};

static bool compress(struct packer *packer, size_t size, ZSTD_EndDirective mode, struct error *err)
{
    ZSTD_inBuffer input = {packer->packed.items, size, 0};
    size_t left;
    do {
        ZSTD_outBuffer output = {packer->compressed, sizeof packer->compressed, 0};
        left = ZSTD_compressStream2(packer->zstd, &output, &input, mode);
        if (ZSTD_isError(left))
            return error_set(err, "cannot compress the profile: %s", ZSTD_getErrorName(left));
        fwrite(packer->compressed, 1, output.pos, packer->out);
    } while (mode == ZSTD_e_end ? left > 0 : input.pos < size);
    return true;
}

static char *text_at(const char *row, const struct native_column *column)
{
    return *(char *const *)(row + column->offset);
}

/* How many of the `left` rows go into one chunk. Stores the size of their text. */
static size_t measure(const struct native_table *table, const char *rows, size_t left, size_t *text)
{
    size_t count = LESSER(left, (size_t)NATIVE_CHUNK_ROWS);
    *text = 0;
    if (table->columns[0].kind != COLUMN_TEXT) /* Text columns come first. */
        return count;
    for (size_t i = 0; i < count; i++) {
        for (const struct native_column *column = table->columns; column->kind == COLUMN_TEXT;
             column++)
            *text += strlen(text_at(rows + i * table->row_size, column));
        if (*text > CHUNK_TEXT_BYTES)
            return i + 1;
    }
    return count;
}

/* Each of these two returns whether the column holds anything. */
static bool gather_numbers(int64_t *deltas, const char *field, size_t size, size_t row_size,
                           size_t count)
{
    uint64_t last = 0, any = 0;
    for (size_t i = 0; i < count; i++, field += row_size) {
        const uint64_t value = size == sizeof(uint32_t)   ? *(const uint32_t *)field
                               : size == sizeof(uint64_t) ? *(const uint64_t *)field
                                                          : *(const bool *)field;
        deltas[i] = (int64_t)(value - last);
        any |= last = value;
    }
    return any != 0;
}

static bool gather_texts(ProtobufCBinaryData *texts, const char *rows,
                         const struct native_column *column, size_t row_size, size_t count)
{
    size_t any = 0;
    for (size_t i = 0; i < count; i++) {
        char *text = text_at(rows + i * row_size, column);
        texts[i] = (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
        any |= texts[i].len;
    }
    return any != 0;
}

static ProtobufCMessage *gather_columns(struct packer *packer, const struct native_table *table,
                                        const char *rows, size_t count)
{
    const ProtobufCMessageDescriptor *descriptor = native_descriptor(table);
    ProtobufCMessage *message = xcalloc(1, descriptor->sizeof_message);
    protobuf_c_message_init(descriptor, message);
    for (size_t i = 0; table->columns[i].name; i++) {
        const struct native_column *column = &table->columns[i];
        const bool filled =
            column->kind == COLUMN_TEXT
                ? gather_texts(packer->columns[i].texts, rows, column, table->row_size, count)
                : gather_numbers(packer->columns[i].numbers, rows + column->offset, column->size,
                                 table->row_size, count);
        const struct native_field field = native_field(message, column);
        *field.count = filled ? count : 0;
        *field.entries = &packer->columns[i];
    }
    return message;
}

static void gather_values(struct packer *packer, const struct native_table *table, size_t first,
                          size_t count)
{
    const size_t width = table->values ? packer->profile->events.count : 0;
    const uint64_t *values = (void *)native_rows_at(packer->profile, table->values)->items;
    vec_resize(&packer->values, count * width);
    for (size_t event = 0; event < width; event++)
        for (size_t i = 0; i < count; i++)
            packer->values.items[event * count + i] = values[(first + i) * width + event];
}

static bool write_table(struct packer *packer, const struct native_table *table, struct error *err)
{
    const struct native_rows *all = native_rows_at(packer->profile, table->offset);
    for (size_t first = table->first_row, count, text; first < all->count; first += count) {
        const char *rows = all->items + first * table->row_size;
        count = measure(table, rows, all->count - first, &text);
        gather_values(packer, table, first, count);
        Native__Chunk chunk = NATIVE__CHUNK__INIT;
        chunk.rows = (uint32_t)count;
        chunk.n_values = packer->values.count;
        chunk.values = packer->values.items;
        ProtobufCMessage *columns = gather_columns(packer, table, rows, count);
        *native_slot(&chunk, table) = columns;

        /* An upper bound saves the pass that finds the exact size. */
        const size_t entries = count * NATIVE_MAX_COLUMNS + chunk.n_values;
        vec_reserve(&packer->packed, CHUNK_OVERHEAD + text + entries * LONGEST_VARINT);
        const size_t size = native__chunk__pack(&chunk, packer->packed.items + sizeof(uint32_t));
        free(columns);
        if (size > NATIVE_CHUNK_BYTES)
            return error_set(err, "a row of %s passes the limit of %d MiB", table->name,
                             NATIVE_CHUNK_BYTES >> 20);
        const uint32_t prefix = htole32((uint32_t)size);
        memcpy(packer->packed.items, &prefix, sizeof prefix);
        if (!compress(packer, sizeof prefix + size, ZSTD_e_continue, err))
            return false;
    }
    return true;
}

static bool write_native(const struct profile *profile, const struct write_options *options,
                         FILE *out, struct error *err)
{
    (void)options;
    ZSTD_CCtx *zstd = ZSTD_createCCtx();
    if (!zstd)
        return error_set(err, "out of memory");
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_nbWorkers, profile->locations.count > WORTH_A_THREAD);
    struct packer *packer = xcalloc(1, sizeof *packer);
    packer->profile = profile;
    packer->out = out;
    packer->zstd = zstd;

    const uint32_t version = htole32(NATIVE_VERSION);
    fwrite(NATIVE_MAGIC, 1, NATIVE_MAGIC_SIZE, out);
    fwrite(&version, sizeof version, 1, out);
    bool ok = true;
    for (const struct native_table *table = native_tables; ok && table->name; table++)
        ok = write_table(packer, table, err);
    ok = ok && compress(packer, 0, ZSTD_e_end, err);

    ZSTD_freeCCtx(zstd);
    vec_free(&packer->values);
    vec_free(&packer->packed);
    free(packer);
    return ok;
}

const struct writer writer_quern = {.name = "quern", .write = write_native};
