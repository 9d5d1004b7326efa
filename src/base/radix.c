/* radix.c - least significant digit first, skipping bits in which all keys agree. */
#include "base/radix.h"

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };

void radix_sort(keyed_list *list)
{
    uint64_t varying = 0;
    vec_for_each (item, list)
        varying |= item->key ^ list->items[0].key;
    keyed_list other = {0};
    vec_reserve(&other, list->count);
    other.count = list->count;
    while (varying) {
        const int shift = __builtin_ctzll(varying);
        varying &= ~((uint64_t)(DIGITS - 1) << shift);
        uint32_t starts[DIGITS + 1] = {0};
        for (size_t i = 0; i < list->count; i++)
            starts[(list->items[i].key >> shift) % DIGITS + 1]++;
        for (size_t digit = 1; digit < DIGITS; digit++)
            starts[digit] += starts[digit - 1];
        for (size_t i = 0; i < list->count; i++)
            other.items[starts[(list->items[i].key >> shift) % DIGITS]++] = list->items[i];
        const keyed_list sorted = other;
        other = *list;
        *list = sorted;
    }
    vec_free(&other);
}
