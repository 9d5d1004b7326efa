/* table.h - aligned columns that give way to a narrow terminal. Numbers are never cut. */
#pragma once

#include "base/vec.h"
#include "report/terminal.h"

enum cell_kind {
    CELL_NUMBER, /* Aligned right. */
    CELL_TEXT,   /* These three are cut as terminal.h says. */
    CELL_PATH,
    CELL_NAME,
};

struct table_column {
    const char *title; /* Must outlive the table. */
    enum cell_kind kind;
    int expendable; /* When room is short, the highest goes first; 0 never does. */
};

struct table_cell {
    char *text;
    const char *note; /* Follows the text, and is never cut; a constant, or NULL. */
    enum ink ink;
};

/* A zeroed table is empty. Add every column, then the cells row by row. */
struct table {
    VEC(struct table_column) columns;
    VEC(struct table_cell) cells;
};

void table_add_column(struct table *table, struct table_column column);
/* Copies `text`, which is users' text. */
void table_add(struct table *table, enum ink ink, const char *text);
void table_note(struct table *table, const char *note); /* For the latest cell. */

/* Prints the table and releases it. Columns without content are left out. With `whole`, nothing is
 * cut or dropped for lack of room. */
void table_finish(struct table *table, const struct terminal *terminal, bool whole);
