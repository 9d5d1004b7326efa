/* images.c - matches recorded paths with the files on this machine. */
#include "formats/images.h"

#include <string.h>

bool images_open(struct images *images, struct profile *profile, const struct read_options *options,
                 struct error *err)
{
    *images = (struct images){.profile = profile};
    if (options->exe)
        images->exe = binary_open(options->exe, err);
    return images->exe || !options->exe;
}

void images_close(struct images *images)
{
    vec_for_each (row, &images->rows) {
        resolver_free(row->image.resolver);
        if (row->image.binary != images->exe)
            binary_close(row->image.binary);
    }
    binary_close(images->exe);
    vec_free(&images->rows);
    row_index_free(&images->index);
}

static bool is_library(const char *path)
{
    const char *suffix = strstr(basename(path), ".so");
    return path[0] == '[' || (suffix && strchr(".", suffix[strlen(".so")]));
}

/* How well a program stands for an image: 0 if not at all, and more is better. */
static int likeness_of(struct image_name image, struct image_name program)
{
    if (image.build_id && *image.build_id && strcmp(image.build_id, program.build_id) == 0)
        return 4;
    if (*image.path && strcmp(basename(image.path), basename(program.path)) == 0)
        return 3;
    if (is_library(image.path))
        return 0;
    return *image.path ? 2 : 1;
}

static struct image_name name_of(const struct binary *binary)
{
    return (struct image_name){.path = binary_path(binary), .build_id = binary_build_id(binary)};
}

uint32_t images_find_program(const struct profile *profile, const struct binary *exe)
{
    const char *command = profile_fact(profile, "command");
    char *first_word = command ? xstrndup(command, strcspn(command, " ")) : xstrdup("");
    const struct image_name program =
        exe ? name_of(exe) : (struct image_name){.path = first_word, .build_id = ""};
    uint64_t *costs = xcalloc(profile->objects.count, sizeof *costs);
    for (size_t i = 0; profile->events.count > 0 && i < profile->costs.count; i++) {
        const uint32_t function =
            profile->locations.items[profile->costs.items[i].location].function;
        costs[profile->functions.items[function].object] +=
            *profile_row(profile, &profile->cost_values, i);
    }
    uint32_t best = 0;
    int best_likeness = 0;
    for (uint32_t id = 0; id < profile->objects.count; id++) {
        const struct profile_object *object = &profile->objects.items[id];
        const struct image_name name = {.path = object->path, .build_id = object->build_id};
        const int likeness = id > 0 || costs[0] > 0 ? likeness_of(name, program) : 0;
        if (likeness > best_likeness || (likeness == best_likeness && costs[id] > costs[best])) {
            best = id;
            best_likeness = likeness;
        }
    }
    free(costs);
    free(first_word);
    return best;
}

void images_offer(struct images *images, struct image_name name)
{
    const int likeness = images->exe ? likeness_of(name, name_of(images->exe)) : 0;
    if (likeness > images->exe_likeness) {
        images->exe_likeness = likeness;
        images->exe_stands_for = profile_string(images->profile, name.path);
    }
}

/* The user's own choice is used whatever it is; so is a file that only has another time. */
static struct binary *open_checked(const struct images *images, struct image_name name)
{
    struct error ignored;
    const bool chosen = name.path == images->exe_stands_for;
    struct binary *binary = chosen                ? images->exe
                            : name.path[0] == '/' ? binary_open(name.path, &ignored)
                                                  : NULL;
    if (!binary)
        return NULL;
    const char *found_id = binary_build_id(binary);
    if (*name.build_id && *found_id && strcmp(name.build_id, found_id) != 0) {
        warning("%s does not match the profile: its build ID differs, so %s", binary_path(binary),
                chosen ? "names may be wrong" : "addresses stand for names");
        if (!chosen) {
            binary_close(binary);
            return NULL;
        }
    } else if (name.mtime && name.mtime != binary_layout(binary)->mtime) {
        warning("%s does not match the profile: its modification time differs, so names may be "
                "wrong",
                binary_path(binary));
    }
    return binary;
}

struct image images_get(struct images *images, struct image_name name)
{
    struct profile *profile = images->profile;
    name.path = profile_string(profile, name.path);
    name.build_id = profile_string(profile, name.build_id);
    const char *key[] = {name.path, name.build_id};
    const uint32_t known = vec_find(&images->rows, &images->index, &key);
    if (known != INTERN_MISSING)
        return images->rows.items[known].image;

    struct image image = {.binary = open_checked(images, name)};
    if (image.binary) {
        image.resolver = resolver_new(profile, image.binary, binary_path(image.binary));
    } else {
        const struct profile_object object = {.path = name.path, .build_id = name.build_id};
        image.resolver = resolver_for_object(profile, NULL, profile_object(profile, object));
    }
    vec_push(&images->rows, {name.path, name.build_id, image});
    return image;
}
