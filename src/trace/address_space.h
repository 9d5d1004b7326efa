/* address_space.h - which object lies where in one process. A zeroed space is empty. */
#pragma once

#include "trace/places.h"

struct trace_mapping {
    uint64_t start, end;
    uint64_t bias;               /* Run-time address minus link address. */
    struct trace_object *object; /* NULL to unmap the range. */
};

struct address_space {
    VEC(struct trace_mapping) mappings; /* Sorted and not overlapping. */
    struct place **recent;              /* A cache, indexed by a hash of the address. */
};

/* Replaces whatever lay in the mapping's range. */
void address_space_map(struct address_space *space, struct trace_mapping mapping);

/* The mapping that holds `address`, or NULL. Valid until the next change. */
const struct trace_mapping *address_space_find(const struct address_space *space, uint64_t address);

struct place *address_space_place(struct address_space *space, struct places *places,
                                  uint64_t address) NEVER_NULL;

void address_space_free(struct address_space *space);
