#include "tools/sim/marks.h"

#include "reactor/base.h"
#include "reactor/coverage.h"

#include <string.h>

/* The linker defines both, unless the program has no mark. */
extern struct coverage_mark marks[] __asm__("__start_coverage_marks") __attribute__((weak));
extern struct coverage_mark marks_end[] __asm__("__stop_coverage_marks") __attribute__((weak));

static uint32_t mark_count(void)
{
    size_t count = ((uintptr_t)marks_end - (uintptr_t)marks) / sizeof(*marks);
    assert(count <= MARKS_MAX);
    return (uint32_t)count;
}

struct mark_set marks_take(void)
{
    struct mark_set set = {0};
    for (uint32_t i = 0; i < mark_count(); i++)
        if (atomic_exchange(&marks[i].reached, false))
            setbit(set.bits, i);
    return set;
}

static int compare_rows(const void *a, const void *b)
{
    return strcmp(((const struct mark_row *)a)->name, ((const struct mark_row *)b)->name);
}

static struct mark_row *find_row(struct mark_tally *tally, const char *name)
{
    return bsearch(&(struct mark_row){.name = name}, tally->rows, tally->count,
                   sizeof(*tally->rows), compare_rows);
}

void mark_tally_init(struct mark_tally *tally)
{
    tally->count = 0;
    for (uint32_t i = 0; i < mark_count(); i++) {
        if (find_row(tally, marks[i].name) != NULL)
            continue;
        tally->rows[tally->count++] = (struct mark_row){.name = marks[i].name};
        qsort(tally->rows, tally->count, sizeof(*tally->rows), compare_rows);
    }
}

void mark_tally_add(struct mark_tally *tally, const struct mark_set *set)
{
    bool reached[MARKS_MAX] = {0};
    for (uint32_t i = 0; i < mark_count(); i++)
        if (isset(set->bits, i))
            reached[find_row(tally, marks[i].name) - tally->rows] = true;
    for (uint32_t i = 0; i < tally->count; i++)
        tally->rows[i].runs += reached[i];
}
