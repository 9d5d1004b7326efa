/* intern.h - hash tables that give equal things one identity. A zeroed table is empty. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

#define INTERN_MISSING UINT32_MAX

/* Finds rows of an array, which the caller keeps, by the bytes that each row starts with. */
struct row_index {
    uint32_t *slots; /* 0 where empty. */
    size_t capacity;
    size_t indexed; /* Rows appended since are indexed by the next search. */
};

/* Returns the number of the first row that starts with the `key_size` bytes at `key`, or
 * INTERN_MISSING. Keys have no padding and never change. */
uint32_t row_index_find(struct row_index *index, const void *rows, size_t count, size_t row_size,
                        const void *key, size_t key_size);
void row_index_free(struct row_index *index);

/* The same for a VEC whose items start with a key of the size of `*key`. */
#define vec_find(vec, index, key)                                                                  \
    row_index_find(index, (vec)->items, (vec)->count, sizeof *(vec)->items, key, sizeof *(key))

/* The same, but appends the item that follows if there is none. */
#define vec_intern(table, index, key_pointer, ...)                                                 \
    ({                                                                                             \
        uint32_t vec_row_ = vec_find(table, index, key_pointer);                                   \
        if (vec_row_ == INTERN_MISSING) {                                                          \
            vec_row_ = (table)->count;                                                             \
            vec_push(table, __VA_ARGS__);                                                          \
        }                                                                                          \
        vec_row_;                                                                                  \
    })

/* Strings that are stored once, so that equal ones compare equal as pointers. */
struct string_pool {
    const char **slots;
    size_t capacity, count;
    VEC(char *) chunks;
    char *next;
    size_t room;
};

/* Returns the pool's terminated copy of `length` bytes without a NUL. It lives as the pool does. */
const char *string_pool_add(struct string_pool *pool, const char *text, size_t length) NEVER_NULL;
/* The same without the search: the copy equals no other as a pointer. */
const char *string_pool_copy(struct string_pool *pool, const char *text, size_t length) NEVER_NULL;
void string_pool_free(struct string_pool *pool);
