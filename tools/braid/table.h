/* Aligned columns on stdout. A table owns copies of its cells until it is printed. */
#pragma once

#include <stdint.h>

enum {
    TABLE_COLUMNS_MAX = 12
};

struct table {
    const char *const *headings; /* ends in NULL; a leading '>' aligns that column to the right */
    uint32_t column_count;
    uint32_t cell_count;
    char **cells;
    int widths[TABLE_COLUMNS_MAX];
};

struct table table_start(const char *const *headings);

/* Cells fill the rows from left to right. */
__attribute__((format(printf, 2, 3))) void table_cell(struct table *table, const char *format, ...);

/* Also frees the cells. */
void table_print(struct table *table);
