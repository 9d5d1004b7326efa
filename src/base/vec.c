/* vec.c - the untyped half of growable arrays. */
#include "base/vec.h"

#include <string.h>

#include "base/macros.h"

void *vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    *capacity = GREATER(wanted, *capacity + *capacity / 2 + 8);
    return xrealloc(items, *capacity, item_size);
}

void *vec_resize_items(void *items, size_t *count, size_t *capacity, size_t wanted,
                       size_t item_size)
{
    if (!items || wanted > *capacity)
        items = vec_grow(items, capacity, wanted, item_size);
    if (wanted > *count)
        memset((char *)items + *count * item_size, 0, (wanted - *count) * item_size);
    *count = wanted;
    return items;
}
