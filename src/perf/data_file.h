/* data_file.h - a perf.data file: what it says of the session, and its records in file order.
 *
 *     struct perf_file file;
 *     if (perf_file_open(&file, path, data, size, err))
 *         for (struct perf_record record; perf_file_next(&file, &record);)
 *             ...
 *     const bool ok = !file.failed;
 *     perf_file_close(&file);
 *
 * It reads the seekable and the piped form, in either byte order, compressed or not. */
#pragma once

#include "base/error.h"
#include "perf/record.h"

struct perf_build_id {
    const char *path, *build_id; /* From `strings`. */
};

struct perf_file {
    struct perf_events events;
    char *command, *architecture, *version; /* NULL if not recorded. */
    uint64_t offset;                        /* Of the latest record. */
    struct cursor bytes;                    /* Of the latest record, with its header. */
    bool inflated; /* Those bytes last until the next call only, not as long as the data. */
    bool failed;

    const char *path;
    struct error *err;
    struct cursor whole, records, rest;
    struct string_pool strings;
    VEC(struct perf_build_id) build_ids;
    struct row_index build_id_index;
    struct perf_inflater *inflater;
};

bool perf_file_has_magic(const uint8_t *data, size_t size);

/* The arguments must outlive the file. Call perf_file_close() whether or not it succeeds. */
bool perf_file_open(struct perf_file *file, const char *path, const uint8_t *data, size_t size,
                    struct error *err);
void perf_file_close(struct perf_file *file);

/* Returns false at the end, or with `failed` set and the error filled. Records of different CPUs
 * are not in order of time. */
bool perf_file_next(struct perf_file *file, struct perf_record *record);
void perf_file_rewind(struct perf_file *file);

/* The build ID recorded for a path, in hex, or empty. */
const char *perf_file_build_id(struct perf_file *file, const char *path);

/* Sets `failed`, makes the error "PATH: offset N: CAUSE" and returns false. */
bool perf_file_fail(struct perf_file *file, const uint8_t *where, const char *cause);
