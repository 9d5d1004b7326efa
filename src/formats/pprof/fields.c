/* fields.c - the wire format of protocol buffers, as far as the outer message needs it. */
#include "formats/pprof/fields.h"

bool pprof_take_varint(const uint8_t **at, const uint8_t *end, uint64_t *value)
{
    *value = 0;
    for (unsigned shift = 0; *at < end && shift < 64; shift += 7) {
        *value |= (uint64_t)(**at & 0x7f) << shift;
        if (*(*at)++ < 0x80)
            return true;
    }
    return false;
}

const char *pprof_take_field(const struct input *input, size_t *offset, struct pprof_field *field)
{
    const uint8_t *at = input->data + *offset, *end = input->data + input->size;
    uint64_t key;
    *field = (struct pprof_field){.offset = *offset};
    if (!pprof_take_varint(&at, end, &key))
        return "the file is cut off in a field";
    field->number = key >> 3;
    field->type = key & 7;
    const bool sized = field->type == WIRE_BYTES;
    uint64_t size = field->type == WIRE_64_BITS ? 8 : field->type == WIRE_32_BITS ? 4 : 0;
    if (field->number == 0 ||
        (!sized && (field->number <= FIELD_STRING || (size == 0 && field->type != WIRE_VARINT))))
        return "not a field of a pprof profile";
    if (size == 0 && !pprof_take_varint(&at, end, &field->value))
        return "the file is cut off in a field";
    size = sized ? field->value : size;
    if (size > (size_t)(end - at))
        return "the file is cut off in a field";
    field->bytes = at;
    *offset = (size_t)(at + size - input->data);
    return NULL;
}

/* There is no signature. Text can pass for a few fields, but has no small numbers in it. */
enum recognition pprof_recognise(const struct input *input)
{
    size_t offset = 0, fields = 0;
    struct pprof_field field;
    bool has_numbers = false;
    while (offset < input->size && !pprof_take_field(input, &offset, &field) &&
           field.number <= FIELD_LAST_KNOWN) {
        if (field.number == FIELD_STRING)
            return field.value == 0 ? SURELY_THIS_FORMAT : NOT_THIS_FORMAT;
        has_numbers |= field.number < FIELD_STRING && field.value > 0 && field.bytes[0] == 0x08;
        fields++;
        if (fields == 8 && !has_numbers)
            break;
    }
    return has_numbers ? MAYBE_THIS_FORMAT : NOT_THIS_FORMAT;
}
