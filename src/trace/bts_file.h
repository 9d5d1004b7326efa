/* bts_file.h - arrays of Branch Trace Store records: little-endian, oldest first, no header. */
#pragma once

#include <stddef.h>

#include "base/error.h"

enum {
    BTS_RECORD_SIZE = 24,
    BTS_NARROW_RECORD_SIZE = 12, /* Older processors in 32-bit mode store three 32-bit words. */
};

struct bts_record {
    uint64_t from, to;
    uint64_t counter; /* Of branches, in an extended file; hardware flags otherwise. */
};

/* What an extended file starts with. It is not a branch. */
#define BTS_EXTENDED_MARK ((struct bts_record){UINT64_MAX, UINT64_MAX, UINT64_MAX})

struct bts_records {
    const uint8_t *next;
    size_t left; /* Whole records. */
    size_t record_size;
    bool extended;
};

/* The size of the records that `data` seems to hold, or 0 if it looks like no BTS file. */
size_t bts_guess_record_size(const uint8_t *data, size_t size);

/* Starts on the content of a file, and warns if its last record is cut off. */
struct bts_records bts_records_of(const char *path, const uint8_t *data, size_t size,
                                  size_t record_size);

bool bts_records_next(struct bts_records *records, struct bts_record *record);
