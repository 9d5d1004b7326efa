/* images.h - finds the binaries that a profile names, for readers whose input has only addresses.
 */
#pragma once

#include "formats/format.h"
#include "resolve/resolver.h"

/* What a profile recorded of a binary. Only the path is needed. */
struct image_name {
    const char *path, *build_id;
    int64_t mtime;
};

struct image {
    struct binary *binary; /* NULL if it was not found, or is another build. */
    struct resolver *resolver;
};

struct image_row {
    const char *path, *build_id;
    struct image image;
};

struct images {
    struct profile *profile;
    struct binary *exe; /* The user's program, which stands for the image at `exe_stands_for`. */
    const char *exe_stands_for;
    int exe_likeness;
    VEC(struct image_row) rows;
    struct row_index index;
};

/* Fails if the user's program cannot be opened. Call images_close() either way. */
bool images_open(struct images *images, struct profile *profile, const struct read_options *options,
                 struct error *err);
void images_close(struct images *images);

/* Offer every image before getting any. The user's program stands for the one with its build ID,
 * else its file name, else the first that is no library. */
void images_offer(struct images *images, struct image_name name);

/* Opens the image on first use, with a warning if it is not the one that was profiled. */
struct image images_get(struct images *images, struct image_name name);

/* The object of `profile` that `exe` stands for or, if that is NULL, that its command ran. Ties go
 * to the one with most cost. */
uint32_t images_find_program(const struct profile *profile, const struct binary *exe);
