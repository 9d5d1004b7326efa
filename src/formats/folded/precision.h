/* precision.h - folded stacks may have decimal counts, while a profile's costs are whole numbers.
 * The name of the event says which fraction of a sample it counts. */
#pragma once

#include <stdint.h>

static const struct folded_precision {
    const char *event;
    int decimals;
    uint64_t per_sample;
} folded_precisions[] = {
    {"samples", 0, 1},
    {"millisamples", 3, 1000},
    {"microsamples", 6, 1000000},
    {"nanosamples", 9, 1000000000},
};
