/* line_program.h - runs the program in .debug_line that maps a unit's addresses to lines. */
#pragma once

#include "base/cursor.h"
#include "symbols/source_unit.h"

/* Fills `unit->lines` from the program at the start of `bytes`, as far as it makes sense. A row's
 * `file` is still a number in the unit's file table, or NO_FILE where code ends. */
void line_program_run(struct cursor bytes, struct source_unit *unit);

#define NO_FILE UINT32_MAX
