/* overlay.h - flattens address ranges that overlap, with later ones lying on top. */
#pragma once

#include <stdint.h>

#include "base/vec.h"

struct layer {
    uint64_t start, end;
    uint64_t rank; /* The highest one shows. */
};

typedef VEC(struct layer) layer_list;

/* Replaces `layers` with their visible pieces, sorted and not overlapping. */
void overlay_flatten(layer_list *layers);
