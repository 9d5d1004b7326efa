/* mapping.h - the run-time addresses of a pprof profile, in any of its forms. */
#pragma once

#include "formats/images.h"

/* A zeroed one stands for addresses that the profile does not place. */
struct pprof_mapping {
    uint64_t start, limit, offset;
    struct image_name name;
};

struct pprof_place {
    struct image image;
    uint64_t address; /* As linked; without the binary, the best guess at that. */
};

struct pprof_place pprof_place(struct images *images, const struct pprof_mapping *mapping,
                               uint64_t address);

/* The location of an address for which the profile has no name. */
uint32_t pprof_locate(struct images *images, const struct pprof_mapping *mapping, uint64_t address);
