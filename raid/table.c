#include "raid/table.h"

#include "raid/pages.h"

enum {
    SECTOR_BYTES = 512,
    SECTOR_WORDS = SECTOR_BYTES / sizeof(uint32_t),
    SECTOR_ENTRIES = SECTOR_WORDS - 1, /* the last word is the checksum */
};

static bool is_empty(struct table_span span)
{
    return span.start_bytes == span.end_bytes;
}

static uint32_t position_of(const struct table *table, uint32_t index)
{
    assert(index < table->words);
    return index / SECTOR_ENTRIES * SECTOR_WORDS + index % SECTOR_ENTRIES;
}

static uint32_t *sector_at(uint32_t *words, uint32_t offset_bytes)
{
    return words + offset_bytes / sizeof(uint32_t);
}

static uint32_t sector_checksum(const struct table *table, uint32_t offset_bytes)
{
    return checksum(table->seed ^ offset_bytes, sector_at(table->image, offset_bytes),
                    SECTOR_ENTRIES * sizeof(uint32_t));
}

static void copy_span(uint32_t *to, uint32_t *from, struct table_span span)
{
    memcpy(sector_at(to, span.start_bytes), sector_at(from, span.start_bytes),
           span.end_bytes - span.start_bytes);
}

static uint32_t image_bytes_for(uint32_t words)
{
    return roundup(howmany(words, SECTOR_ENTRIES) * SECTOR_BYTES, PAGE_BYTES);
}

void table_init(struct table *table, uint32_t words, const struct uuid *member)
{
    uint32_t image_bytes = image_bytes_for(words);
    *table = (struct table){
        .words = words,
        .image_bytes = image_bytes,
        .seed = checksum(UINT32_MAX, member, sizeof(*member)),
        .wanted = pages_allocate(image_bytes),
        .image = pages_allocate(image_bytes),
        .durable = pages_allocate(image_bytes),
        .changed = {0, image_bytes},
    };
}

static uint32_t *enlarge(uint32_t *words, uint32_t old_bytes, uint32_t bytes)
{
    uint32_t *larger = memcpy(pages_allocate(bytes), words, old_bytes);
    free(words);
    return larger;
}

void table_grow(struct table *table, uint32_t words)
{
    assert(table_is_clean(table) && words >= table->words);
    table->words = words;
    table->changed = (struct table_span){table->image_bytes, image_bytes_for(words)};
    table->image_bytes = table->changed.end_bytes;
    table->wanted = enlarge(table->wanted, table->changed.start_bytes, table->image_bytes);
    table->image = enlarge(table->image, table->changed.start_bytes, table->image_bytes);
    table->durable = enlarge(table->durable, table->changed.start_bytes, table->image_bytes);
}

void table_destroy(struct table *table)
{
    free(table->wanted);
    free(table->image);
    free(table->durable);
    *table = (struct table){0};
}

bool table_load(struct table *table)
{
    for (uint32_t offset = 0; offset < table->image_bytes; offset += SECTOR_BYTES)
        if (sector_at(table->image, offset)[SECTOR_ENTRIES] != sector_checksum(table, offset))
            return false;
    memcpy(table->wanted, table->image, table->image_bytes);
    memcpy(table->durable, table->image, table->image_bytes);
    table->changed = (struct table_span){0};
    return true;
}

uint32_t table_get(const struct table *table, uint32_t index)
{
    return table->wanted[position_of(table, index)];
}

void table_set(struct table *table, uint32_t index, uint32_t word)
{
    uint32_t position = position_of(table, index);
    if (table->wanted[position] == word)
        return;
    table->wanted[position] = word;

    uint32_t start_bytes = position * sizeof(uint32_t) / PAGE_BYTES * PAGE_BYTES;
    struct table_span page = {start_bytes, start_bytes + PAGE_BYTES};
    if (is_empty(table->changed))
        table->changed = page;
    table->changed.start_bytes = MIN(table->changed.start_bytes, page.start_bytes);
    table->changed.end_bytes = MAX(table->changed.end_bytes, page.end_bytes);
}

bool table_is_durable(const struct table *table, uint32_t index, uint32_t mask)
{
    uint32_t position = position_of(table, index);
    uint32_t wanted = table->wanted[position];
    return (((wanted ^ table->image[position]) | (wanted ^ table->durable[position])) & mask) == 0;
}

bool table_is_clean(const struct table *table)
{
    return is_empty(table->changed) && is_empty(table->writing);
}

uint64_t table_writes_needed(const struct table *table)
{
    return table->writes_ended + !is_empty(table->writing) + !is_empty(table->changed);
}

bool table_begin_write(struct table *table)
{
    if (is_empty(table->changed) || !is_empty(table->writing))
        return false;
    struct table_span span = table->changed;
    copy_span(table->image, table->wanted, span);
    for (uint32_t offset = span.start_bytes; offset < span.end_bytes; offset += SECTOR_BYTES)
        sector_at(table->image, offset)[SECTOR_ENTRIES] = sector_checksum(table, offset);
    table->writing = span;
    table->changed = (struct table_span){0};
    return true;
}

void table_end_write(struct table *table)
{
    assert(!is_empty(table->writing));
    copy_span(table->durable, table->image, table->writing);
    table->writing = (struct table_span){0};
    table->writes_ended++;
}
