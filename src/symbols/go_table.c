/* go_table.c - names the functions of a stripped Go program, which has no .eh_frame either, from
 * the table that its runtime keeps for tracebacks. This is the layout since Go 1.18. */
#include <string.h>

#include "symbols/candidates.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

/* After 8 bytes, the header is a row of address-sized words. */
enum { FUNCTION_COUNT = 0, TEXT_START = 2, NAMES_OFFSET = 3, INDEX_OFFSET = 7, HEADER_WORDS };

struct go_table {
    const struct elf_file *file;
    const uint8_t *bytes;
    size_t size;
};

/* 0 outside the table. */
static uint64_t number_at(const struct go_table *table, uint64_t offset, size_t size)
{
    return offset < table->size && size <= table->size - offset
               ? elf_file_number(table->file, table->bytes + offset, size)
               : 0;
}

static uint64_t header_word(const struct go_table *table, size_t index)
{
    const size_t size = table->file->layout.address_size;
    return number_at(table, 8 + index * size, size);
}

void candidates_from_go_table(const struct elf_file *file, candidate_list *list)
{
    size_t section = elf_file_section_named(file, ".gopclntab");
    if (!section)
        section = elf_file_section_named(file, ".data.rel.ro.gopclntab");
    const struct go_table table = {file, elf_file_section_bytes(file, section),
                                   elf_file_section_header(file, section).sh_size};
    const uint64_t magic = table.bytes ? number_at(&table, 0, 4) : 0;
    if (magic != MAGIC_1_18 && magic != MAGIC_1_20)
        return;
    const uint64_t count = header_word(&table, FUNCTION_COUNT);
    const uint64_t names = header_word(&table, NAMES_OFFSET);
    const uint64_t index = header_word(&table, INDEX_OFFSET);
    const uint8_t *last_nul = memrchr(table.bytes, 0, table.size);
    uint64_t text = header_word(&table, TEXT_START);
    if (!text) /* Left to a relocation. */
        text = elf_file_section_header(file, elf_file_section_named(file, ".text")).sh_addr;
    if (count > table.size / 8 || !last_nul)
        return;
    /* The index pairs each start with the offset of a record whose second field is the name. */
    for (uint64_t pair = index, i = 0; i < count; i++, pair += 8) {
        const uint64_t start = number_at(&table, pair, 4), end = number_at(&table, pair + 8, 4);
        const uint64_t record = index + number_at(&table, pair + 4, 4);
        const uint64_t name = names + number_at(&table, record + 4, 4);
        if (start < end && name < (size_t)(last_nul - table.bytes))
            vec_push(list, {.start = text + start,
                            .name = (const char *)table.bytes + name,
                            .size = end - start,
                            .origin = FROM_FUNCTION_SYMBOL});
    }
}
