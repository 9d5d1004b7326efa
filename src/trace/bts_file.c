/* bts_file.c - recognises and reads BTS records. */
#include "trace/bts_file.h"

#include <endian.h>
#include <string.h>

#include "base/macros.h"

enum { RECORDS_TO_JUDGE = 64 };

static uint64_t word_at(const uint8_t *record, size_t record_size, size_t index)
{
    uint64_t word = 0;
    if (record_size == BTS_RECORD_SIZE)
        memcpy(&word, record + 8 * index, 8);
    else
        memcpy(&word, record + 4 * index, 4);
    return le64toh(word);
}

bool bts_records_next(struct bts_records *records, struct bts_record *record)
{
    if (records->left == 0)
        return false;
    const size_t size = records->record_size;
    *record = (struct bts_record){word_at(records->next, size, 0), word_at(records->next, size, 1),
                                  word_at(records->next, size, 2)};
    records->next += size;
    records->left--;
    return true;
}

static bool starts_with_mark(const uint8_t *data, size_t size)
{
    return size >= BTS_RECORD_SIZE && memcmp(data, &BTS_EXTENDED_MARK, BTS_RECORD_SIZE) == 0;
}

static bool is_canonical(uint64_t address)
{
    return address >> 47 == 0 || address >> 56 == 0xff;
}

/* Read as one wide word, a narrow source and target make an address that cannot exist. */
static bool mostly_make_sense(const uint8_t *data, size_t size, size_t record_size)
{
    const size_t count = LESSER(size / record_size, (size_t)RECORDS_TO_JUDGE);
    struct bts_records records = {data, count, record_size, false};
    size_t sensible = 0;
    for (struct bts_record record; bts_records_next(&records, &record);)
        sensible += record_size == BTS_RECORD_SIZE
                        ? is_canonical(record.from) && is_canonical(record.to)
                        : record.counter <= UINT8_MAX && record.from > UINT16_MAX;
    return sensible * 4 > count * 3;
}

size_t bts_guess_record_size(const uint8_t *data, size_t size)
{
    if (starts_with_mark(data, size) || mostly_make_sense(data, size, BTS_RECORD_SIZE))
        return BTS_RECORD_SIZE;
    /* Not even one whole record: an empty trace, or one that was cut off at once. */
    if (size == 0 || (size < BTS_RECORD_SIZE && size != BTS_NARROW_RECORD_SIZE &&
                      (memchr(data, 0, size) || data[0] == 0xff)))
        return BTS_RECORD_SIZE;
    return mostly_make_sense(data, size, BTS_NARROW_RECORD_SIZE) ? BTS_NARROW_RECORD_SIZE : 0;
}

struct bts_records bts_records_of(const char *path, const uint8_t *data, size_t size,
                                  size_t record_size)
{
    if (size % record_size != 0)
        warning("%s: offset %zu: the last record is cut off after %zu of %zu bytes", path,
                size - size % record_size, size % record_size, record_size);
    struct bts_records records = {data, size / record_size, record_size,
                                  starts_with_mark(data, size)};
    if (records.extended)
        bts_records_next(&records, &(struct bts_record){0});
    return records;
}
