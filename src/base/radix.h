/* radix.h - sorts numbers by a key, in linear time. */
#pragma once

#include "base/vec.h"

struct keyed {
    uint64_t key;
    uint32_t value;
};

typedef VEC(struct keyed) keyed_list;

/* Equal keys keep their order. */
void radix_sort(keyed_list *list);
