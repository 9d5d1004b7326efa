/* gprof.h - one image's samples as the gmon.out that opgprof writes, to the byte. Unlike quern's
 * own gmon writer, it has a single histogram and so must cap large counts. */
#pragma once

#include "formats/oprofile/session.h"

struct oprofile_gprof {
    struct binary *image;
    bool is_kernel;
    oprofile_counts samples, arcs; /* Merged. */
    double threshold;              /* Symbols below this percentage get no bins. */
    void (*capped)(uint64_t count);
};

bool oprofile_write_gprof(const struct oprofile_gprof *source, FILE *stream, struct error *err);
