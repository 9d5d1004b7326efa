/* table.c - shares the terminal's width among columns. */
#include "report/table.h"

#include <string.h>

#include "base/escape.h"
#include "base/macros.h"

enum {
    GAP = 2,
    COMFORTABLE_WIDTH = 36, /* Other columns are dropped before the main one gets less. */
    SIDE_WIDTH = 20,        /* What an expendable column of text keeps when room is short. */
    LEAST_WIDTH = 8,
    NO_LIMIT = 1 << 30,
};

void table_add_column(struct table *table, struct table_column column)
{
    vec_push(&table->columns, column);
}

void table_add(struct table *table, enum ink ink, const char *text)
{
    vec_push(&table->cells, {xstrdup(text), NULL, ink});
}

void table_note(struct table *table, const char *note)
{
    table->cells.items[table->cells.count - 1].note = note;
}

static size_t note_width(const struct table_cell *cell)
{
    return cell->note ? strlen(cell->note) + 1 : 0;
}

static char *fit(const struct table_cell *cell, enum cell_kind kind, size_t width)
{
    width = width > note_width(cell) + LEAST_WIDTH / 2 ? width - note_width(cell) : width;
    return kind == CELL_NUMBER ? escape_terminal(cell->text)
           : kind == CELL_NAME ? terminal_fit_name(cell->text, width)
           : kind == CELL_PATH ? terminal_fit_path(cell->text, width)
                               : terminal_fit_text(cell->text, width);
}

/* The width that a column takes if it may have `limit`; 0 if it has no content. */
static size_t measure(const struct table *table, size_t column, size_t limit)
{
    const struct table_column *about = &table->columns.items[column];
    size_t width = 0;
    for (size_t i = column; i < table->cells.count; i += table->columns.count) {
        char *text = fit(&table->cells.items[i], about->kind, limit);
        width = GREATER(width, terminal_columns(text) + note_width(&table->cells.items[i]));
        free(text);
    }
    char *title = escape_terminal(about->title);
    width = width ? GREATER(width, terminal_columns(title)) : 0;
    free(title);
    return about->kind == CELL_NUMBER ? width : LESSER(width, limit);
}

static size_t total_width(const struct table *table, const size_t *widths)
{
    size_t total = 0;
    for (size_t i = 0; i < table->columns.count; i++)
        total += widths[i] ? widths[i] + (total ? GAP : 0) : 0;
    return total;
}

static bool drop_a_column(const struct table *table, size_t *widths)
{
    size_t *victim = NULL;
    int highest = 0;
    for (size_t i = 0; i < table->columns.count; i++) {
        if (widths[i] && table->columns.items[i].expendable > highest) {
            highest = table->columns.items[i].expendable;
            victim = &widths[i];
        }
    }
    if (victim)
        *victim = 0;
    return victim;
}

/* Starts from modest widths for text, drops columns until those fit, then hands what is left to the
 * columns of text from left to right. */
static void share_room(const struct table *table, size_t *widths, size_t room)
{
    const struct table_column *columns = table->columns.items;
    for (size_t i = 0; i < table->columns.count; i++)
        if (columns[i].kind != CELL_NUMBER)
            widths[i] = LESSER(widths[i], columns[i].expendable ? SIDE_WIDTH : COMFORTABLE_WIDTH);
    while (total_width(table, widths) > room && drop_a_column(table, widths))
        continue;
    for (size_t i = 0; i < table->columns.count; i++) {
        if (columns[i].kind == CELL_NUMBER || !widths[i])
            continue;
        const size_t others = total_width(table, widths) - widths[i];
        widths[i] = measure(table, i, GREATER(room, others + LEAST_WIDTH) - others);
    }
}

static void print_row(const struct table *table, const struct terminal *terminal,
                      const size_t *widths, const struct table_cell *cells)
{
    size_t owed = 0; /* Blanks are only written once something follows them. */
    for (size_t i = 0; i < table->columns.count; i++) {
        if (!widths[i])
            continue;
        const bool is_number = table->columns.items[i].kind == CELL_NUMBER;
        char *text = fit(&cells[i], table->columns.items[i].kind, widths[i]);
        const size_t used = terminal_columns(text);
        const bool noted = cells[i].note && used + note_width(&cells[i]) <= widths[i];
        const size_t spare =
            widths[i] - LESSER(widths[i], used + (noted ? note_width(&cells[i]) : 0));
        owed += is_number ? spare : 0;
        if (*text) {
            fprintf(terminal->out, "%*s", (int)owed, "");
            terminal_put(terminal, cells[i].ink, text);
            owed = 0;
        }
        if (noted) {
            fputc(' ', terminal->out);
            terminal_put(terminal, INK_DIM, cells[i].note);
        }
        owed += GAP + (is_number ? 0 : spare);
        free(text);
    }
    fputc('\n', terminal->out);
}

void table_finish(struct table *table, const struct terminal *terminal, bool whole)
{
    const size_t count = table->columns.count;
    size_t *widths = xcalloc(count, sizeof *widths);
    struct table_cell *titles = xcalloc(count, sizeof *titles);
    for (size_t i = 0; i < count; i++) {
        widths[i] = measure(table, i, NO_LIMIT);
        titles[i] = (struct table_cell){(char *)table->columns.items[i].title, NULL, INK_BOLD};
    }
    if (!whole && total_width(table, widths) > terminal->width)
        share_room(table, widths, terminal->width);
    if (table->cells.count > 0)
        print_row(table, terminal, widths, titles);
    for (size_t i = 0; i < table->cells.count; i += count)
        print_row(table, terminal, widths, table->cells.items + i);

    vec_for_each (cell, &table->cells)
        free(cell->text);
    vec_free(&table->cells);
    vec_free(&table->columns);
    free(titles);
    free(widths);
}
