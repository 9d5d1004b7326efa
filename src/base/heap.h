/* heap.h - keeps a VEC as a binary heap, with its greatest item first. `less` is a function of two
 * items, passed by value. */
#pragma once

#include "base/vec.h"

#define heap_push(heap, less, ...)                                                                 \
    do {                                                                                           \
        const __typeof__(*(heap)->items) new_ = __VA_ARGS__;                                       \
        size_t at_ = (heap)->count;                                                                \
        vec_push(heap, new_);                                                                      \
        for (; at_ > 0 && less((heap)->items[(at_ - 1) / 2], new_); at_ = (at_ - 1) / 2)           \
            (heap)->items[at_] = (heap)->items[(at_ - 1) / 2];                                     \
        (heap)->items[at_] = new_;                                                                 \
    } while (0)

/* Removes `items[0]`, which must exist. */
#define heap_pop(heap, less)                                                                       \
    do {                                                                                           \
        const size_t last_ = --(heap)->count;                                                      \
        size_t at_ = 0;                                                                            \
        for (size_t child_ = 1; child_ < last_; at_ = child_, child_ = 2 * at_ + 1) {              \
            child_ +=                                                                              \
                child_ + 1 < last_ && less((heap)->items[child_], (heap)->items[child_ + 1]);      \
            if (!less((heap)->items[last_], (heap)->items[child_]))                                \
                break;                                                                             \
            (heap)->items[at_] = (heap)->items[child_];                                            \
        }                                                                                          \
        (heap)->items[at_] = (heap)->items[last_];                                                 \
    } while (0)
