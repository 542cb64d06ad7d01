#include "raid/grains.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

void grains_init(struct grain_record *record, const struct adoption_plan *plan)
{
    *record = (struct grain_record){.grains = plan->grains,
                                    .pages = plan->pages,
                                    .copied = calloc(plan->pages, RECORD_PAGE_BYTES),
                                    .recorded = calloc(plan->pages, RECORD_PAGE_BYTES),
                                    .dirty = calloc(howmany(plan->pages, NBBY), 1)};
    assert(record->copied != NULL && record->recorded != NULL && record->dirty != NULL);
}

void grains_free(struct grain_record *record)
{
    free(record->copied);
    free(record->recorded);
    free(record->dirty);
    *record = (struct grain_record){0};
}

static uint8_t *page_of(uint8_t *bits, uint32_t page)
{
    return bits + (size_t)page * RECORD_PAGE_BYTES;
}

static void raise_watermark(struct grain_record *record)
{
    while (record->recorded_below < record->grains &&
           isset(record->recorded, record->recorded_below))
        record->recorded_below++;
}

/* A bit is set only behind its grain's data, so either copy is believed. */
void grains_load(struct grain_record *record, uint32_t page, const uint8_t *first,
                 const uint8_t *second)
{
    assert(page < record->pages && (first != NULL || second != NULL));
    uint8_t *copied = page_of(record->copied, page);
    uint8_t *recorded = page_of(record->recorded, page);
    for (uint32_t i = 0; i < RECORD_PAGE_BYTES; i++) {
        uint8_t one = first != NULL ? first[i] : 0;
        uint8_t other = second != NULL ? second[i] : 0;
        copied[i] = one | other;
        recorded[i] = one & other;
        record->copied_count += (uint32_t)__builtin_popcount(copied[i]);
    }
    if (first == NULL || second == NULL || memcmp(first, second, RECORD_PAGE_BYTES) != 0)
        setbit(record->dirty, page);
    raise_watermark(record);
}

void grains_mark(struct grain_record *record, uint32_t grain)
{
    assert(grain < record->grains && isclr(record->copied, grain));
    setbit(record->copied, grain);
    setbit(record->dirty, grain / GRAINS_PER_PAGE);
    record->copied_count++;
}

bool grains_are_dirty(const struct grain_record *record)
{
    for (uint32_t i = 0; i < howmany(record->pages, NBBY); i++)
        if (record->dirty[i] != 0)
            return true;
    return false;
}

/* In turn, so that a busy page keeps no other waiting. */
uint32_t grains_take_page(struct grain_record *record, uint8_t *content)
{
    assert(grains_are_dirty(record));
    uint32_t page = record->last_page;
    do
        page = (page + 1) % record->pages;
    while (isclr(record->dirty, page));
    clrbit(record->dirty, page);
    memcpy(content, page_of(record->copied, page), RECORD_PAGE_BYTES);
    record->last_page = page;
    return page;
}

void grains_page_stored(struct grain_record *record, uint32_t page, const uint8_t *content)
{
    memcpy(page_of(record->recorded, page), content, RECORD_PAGE_BYTES);
    raise_watermark(record);
}

void grains_page_failed(struct grain_record *record, uint32_t page)
{
    setbit(record->dirty, page);
}
