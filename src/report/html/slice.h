/* slice.h - writes the figures of some of a profile's parts: functions, calls and stacks. */
#pragma once

#include "report/html/catalogue.h"

/* A flame graph keeps its widest frames, up to this many. */
enum { SLICE_MAX_FRAMES = 30000 };

/* Writes the blocks, and to `json` the Slice that refers to them. `parts` is as in parts.h. */
void slice_write(const struct catalogue *catalogue, enum side side, const bool *parts,
                 struct block_stream *stream, FILE *json);
