/* histogram.h - writes counts of any size as gmon histograms, whose bins hold 16 bits. gprof adds
 * up records with the same range, so a record is repeated until its largest count is used up. */
#pragma once

#include "formats/gmon/records.h"

/* gprof works in units of two bytes, and loses samples in narrower bins. */
enum { GMON_BIN_WIDTH = 2 };

struct gmon_bin {
    uint64_t address, count;
};

/* Bins are sorted, at distinct even addresses, and not empty. Returns the size in bytes, or at most
 * UINT64_MAX, of what it writes; if `out` has no stream, of what it would write. */
uint64_t gmon_put_bins(const struct gmon_output *out, struct gmon_scale scale,
                       const struct gmon_bin *bins, size_t count);
