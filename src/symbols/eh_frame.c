/* eh_frame.c - takes the extents of functions from .eh_frame, which survives stripping.
 *
 * libdw parses the common entries (CIEs). It leaves the addresses in the others (FDEs) encoded. */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>

#include "base/macros.h"
#include "symbols/candidates.h"

enum { FORMAT_BITS = 0x0f, BASE_BITS = 0x70 };

struct frames {
    const struct elf_file *file;
    const uint8_t *bytes;
    size_t size;
    uint64_t address;
};

/* 0 for the variable-length formats, which no linker uses for addresses. */
static size_t encoded_size(const struct elf_file *file, uint8_t encoding)
{
    switch (encoding & FORMAT_BITS & ~DW_EH_PE_signed) {
    case DW_EH_PE_absptr:
        return file->layout.address_size;
    case DW_EH_PE_udata2:
        return 2;
    case DW_EH_PE_udata4:
        return 4;
    case DW_EH_PE_udata8:
        return 8;
    default:
        return 0;
    }
}

/* Reads the value at `offset`, whose size has been checked. */
static inline uint64_t decode(const struct frames *frames, size_t offset, size_t size,
                              uint8_t encoding)
{
    const uint8_t *bytes = frames->bytes + offset;
    uint64_t value = size == 4 ? elf_file_number(frames->file, bytes, 4) /* Compiles to a load. */
                               : elf_file_number(frames->file, bytes, size);
    const uint64_t sign = (uint64_t)1 << (8 * size - 1);
    if (encoding & DW_EH_PE_signed)
        value = (value ^ sign) - sign;
    if ((encoding & BASE_BITS) == DW_EH_PE_pcrel)
        value += frames->address + offset;
    return frames->file->layout.address_size == 4 ? (uint32_t)value : value;
}

/* How the FDEs of the CIE at `offset` encode addresses, or DW_EH_PE_omit. */
static uint8_t address_encoding(const struct frames *frames, size_t offset)
{
    Elf_Data data = {.d_buf = (void *)frames->bytes, .d_size = frames->size};
    Dwarf_CFI_Entry entry;
    Dwarf_Off next;
    if (offset >= frames->size ||
        dwarf_next_cfi(frames->file->image, &data, true, offset, &next, &entry) != 0 ||
        !dwarf_cfi_cie_p(&entry))
        return DW_EH_PE_omit;
    size_t used = 0;
    for (const char *letter = entry.cie.augmentation;
         *letter && used < entry.cie.augmentation_data_size; letter++) {
        const uint8_t encoding = entry.cie.augmentation_data[used];
        if (*letter == 'R')
            return encoding;
        if (*letter == 'L')
            used++;
        if (*letter == 'P')
            used += 1 + encoded_size(frames->file, encoding);
    }
    return DW_EH_PE_absptr;
}

/* Without section headers, the second field of PT_GNU_EH_FRAME leads to the frames. */
static struct frames find_frames(const struct elf_file *file)
{
    const size_t index = elf_file_section_named(file, ".eh_frame");
    if (index)
        return (struct frames){file, elf_file_section_bytes(file, index),
                               file->sections.items[index].size,
                               file->sections.items[index].address};
    struct frames header = {.file = file, .address = file->eh_frame_header},
                  frames = {.file = file};
    header.bytes = elf_file_bytes(file, header.address, &header.size);
    if (!header.address || header.size < 12 || !encoded_size(file, header.bytes[1]))
        return frames;
    frames.address = decode(&header, 4, encoded_size(file, header.bytes[1]), header.bytes[1]);
    frames.bytes = elf_file_bytes(file, frames.address, &frames.size);
    return frames;
}

/* Entries alternate among very few CIEs. */
struct encoding_cache {
    struct {
        size_t end; /* The CIE's offset + 1, or 0. */
        uint8_t encoding, size;
    } slots[61];
};

static void add_entry(const struct frames *frames, size_t body, size_t length,
                      struct encoding_cache *cache, candidate_list *list)
{
    const size_t distance = elf_file_number(frames->file, frames->bytes + body, 4);
    if (distance == 0 || distance > body)
        return;
    const size_t cie = body - distance;
    __auto_type slot = &cache->slots[cie % COUNT_OF(cache->slots)];
    if (slot->end != cie + 1) {
        slot->end = cie + 1;
        slot->encoding = address_encoding(frames, cie);
        slot->size = encoded_size(frames->file, slot->encoding);
    }
    if (slot->size == 0 || length < 4 + 2 * (size_t)slot->size)
        return;
    const uint64_t start = decode(frames, body + 4, slot->size, slot->encoding);
    const uint64_t size = decode(frames, body + 4 + slot->size, slot->size, DW_EH_PE_absptr);
    if (start && size && size <= UINT32_MAX)
        vec_push(list, {.start = start, .size = size, .origin = FROM_UNNAMED});
}

void candidates_from_eh_frame(const struct elf_file *file, candidate_list *list)
{
    enum { USUAL_ENTRY_SIZE = 32 };
    const struct frames frames = find_frames(file);
    if (!frames.bytes)
        return;
    struct encoding_cache cache = {0};
    vec_reserve(list, list->count + frames.size / USUAL_ENTRY_SIZE);
    for (size_t offset = 0; frames.size - offset >= 8;) {
        __builtin_prefetch(frames.bytes + LESSER(offset + 1024, frames.size));
        const size_t length = elf_file_number(file, frames.bytes + offset, 4);
        offset += 4;
        if (length < 4 || length > frames.size - offset)
            break;
        add_entry(&frames, offset, length, &cache, list);
        offset += length;
    }
}
