/* fields.h - splits the outer message of a pprof file into its fields. */
#pragma once

#include "formats/format.h"

enum field_number {
    FIELD_SAMPLE_TYPE = 1,
    FIELD_SAMPLE,
    FIELD_MAPPING,
    FIELD_LOCATION,
    FIELD_FUNCTION,
    FIELD_STRING,
    FIELD_COMMENT = 13,
    FIELD_LAST_KNOWN = 15,
};
enum wire_type { WIRE_VARINT, WIRE_64_BITS, WIRE_BYTES, WIRE_32_BITS = 5 };

struct pprof_field {
    size_t offset;
    uint64_t number, value; /* For WIRE_BYTES the value is the length. */
    enum wire_type type;
    const uint8_t *bytes;
};

bool pprof_take_varint(const uint8_t **at, const uint8_t *end, uint64_t *value);

/* Reads the field at `*offset` and moves past it. Returns what is wrong with it, or NULL. */
const char *pprof_take_field(const struct input *input, size_t *offset, struct pprof_field *field);

enum recognition pprof_recognise(const struct input *input);
