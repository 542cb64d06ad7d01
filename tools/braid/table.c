#include "tools/braid/table.h"

#include "reactor/base.h"

#include <stdarg.h>
#include <stdio.h>

struct table table_start(const char *const *headings)
{
    struct table table = {.headings = headings};
    while (headings[table.column_count] != NULL)
        table.column_count++;
    assert(table.column_count > 0 && table.column_count <= TABLE_COLUMNS_MAX);
    for (uint32_t column = 0; column < table.column_count; column++)
        table_cell(&table, "%s", headings[column] + (headings[column][0] == '>'));
    return table;
}

void table_cell(struct table *table, const char *format, ...)
{
    char *cell = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&cell, format, arguments);
    va_end(arguments);
    assert(length >= 0 && table->column_count > 0);

    int *width = &table->widths[table->cell_count % table->column_count];
    *width = MAX(*width, length);
    table->cells = reallocate(table->cells, table->cell_count + 1, sizeof(char *));
    table->cells[table->cell_count++] = cell;
}

static void print_row(const struct table *table, char *const *cells)
{
    uint32_t count = table->column_count;
    while (count > 1 && cells[count - 1][0] == '\0')
        count--;
    for (uint32_t column = 0; column < count; column++) {
        bool last = column == count - 1;
        int width = table->widths[column];
        if (table->headings[column][0] != '>')
            width = last ? 0 : -width;
        printf("%*s%s", width, cells[column], last ? "\n" : "  ");
    }
}

void table_print(struct table *table)
{
    assert(table->column_count > 0 && table->cell_count % table->column_count == 0);
    for (uint32_t first = 0; first < table->cell_count; first += table->column_count)
        print_row(table, &table->cells[first]);
    for (uint32_t i = 0; i < table->cell_count; i++)
        free(table->cells[i]);
    free(table->cells);
    *table = (struct table){0};
}
