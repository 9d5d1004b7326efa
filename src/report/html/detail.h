/* detail.h - the records that a page holds for each function: its lines and its instructions. */
#pragma once

#include "report/html/catalogue.h"
#include "report/html/html.h"
#include "report/html/sources.h"
#include "report/listing.h"

struct detail {
    const struct html_options *options;
    const struct catalogue *catalogue;
    struct origins *origins;
    struct sources *sources;
    measure_index measures[SIDE_COUNT];
};

/* The measurements of a function of the page in one profile. None if that lacks it. */
static inline const struct measure *detail_measures(const struct detail *detail, enum side side,
                                                    uint32_t function, size_t *count)
{
    return measures_of_function(&detail->measures[side],
                                detail->catalogue->functions.items[function].id[side], count);
}

/* Writes Lines, and has the source files that they name written. */
void detail_write_lines(const struct detail *detail, uint32_t function, FILE *json);
/* Writes Assembly. */
void detail_write_assembly(const struct detail *detail, uint32_t function, FILE *json);
