/* flame.h - the stacks of one event in the order of a flame graph: depth first, by name. */
#pragma once

#include "formats/format.h"

/* The outermost frame of folded stacks that are an estimate, as that format has no comments. */
#define FLAME_ESTIMATE_FRAME "[estimated]"

struct flame_frame {
    const char *name;
    uint32_t function;
    uint32_t depth; /* 0 for an outermost frame. */
    uint64_t start; /* The cost to its left. */
    uint64_t self, total;
};

struct flame {
    VEC(struct flame_frame) frames;
    size_t event;
    bool estimated;
};

/* Warns if the stacks are an estimate. Release the frames with vec_free(). */
bool flame_build(struct flame *flame, const struct profile *profile,
                 const struct write_options *options, struct error *err);

void flame_warn_of_estimate(void);
