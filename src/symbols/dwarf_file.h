/* dwarf_file.h - opens the DWARF of an ELF file and reads its compilation units. */
#pragma once

#include <elfutils/libdw.h>

#include "base/cursor.h"
#include "symbols/elf_file.h"
#include "symbols/overlay.h"
#include "symbols/source_unit.h"

struct dwarf_file {
    Dwarf *dwarf;
    struct cursor line_programs;
    struct elf_file *inflated; /* A copy of the sections that are needed, if any is compressed. */
    struct elf_file *shared_file; /* These three are for dwz. */
    struct dwarf_file *shared;
    bool lacks_shared;
};

bool elf_file_has_dwarf(const struct elf_file *elf);

/* Returns NULL if there is no usable DWARF. `file` must outlive the result. */
struct dwarf_file *dwarf_file_open(const struct elf_file *elf);
void dwarf_file_close(struct dwarf_file *file); /* Accepts NULL. */

/* Lists the code of every unit, sorted. A range's rank is the offset of its unit's entry. */
void dwarf_file_list_units(struct dwarf_file *file, layer_list *ranges);

/* Fills an empty `unit` with whatever can be read of the one at `offset`. */
void dwarf_file_read_unit(struct dwarf_file *file, uint64_t offset, struct source_unit *unit);

/* Adds the ranges of an entry, without those of code that the linker discarded. */
void dwarf_add_ranges(Dwarf_Die *die, uint64_t rank, layer_list *ranges);
